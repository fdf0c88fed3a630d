//! Chooses the frames of a stack that are left out at first.

use super::frame::{Frame, Role};
use crate::event::State;

/// Folds the frames of a stack, which are given from its root. For a wait, it gives the function that was called to block.
pub fn fold(frames: &mut [Frame], state: State) -> Option<usize> {
    for frame in frames.iter_mut() {
        frame.is_folded = frame.role == Role::Runtime;
    }
    // Whatever has called a starter, or the runtime before any code of the application, is part of the start too.
    let first_own = frames.iter().position(|frame| frame.role == Role::Application).unwrap_or(0);
    let start = frames[..first_own].iter().position(|frame| frame.role == Role::Runtime).unwrap_or(0);
    for frame in &mut frames[..start] {
        frame.is_folded = frame.role != Role::Remark;
    }
    let has_code =
        frames.iter().any(|frame| !frame.is_folded && matches!(frame.role, Role::Application | Role::Standard));
    if !has_code {
        frames.iter_mut().for_each(|frame| frame.is_folded = false);
    }
    if state == State::Running { None } else { fold_wait(frames) }
}

/// Every wait ends in the same few functions of the C library and the kernel. What matters is who has called them.
fn fold_wait(frames: &mut [Frame]) -> Option<usize> {
    let is_shown_in_user_space = |frame: &Frame| !frame.is_folded && frame.role != Role::Kernel;
    let caller = frames.iter().rposition(|frame| frame.role == Role::Application);
    let caller = caller.or_else(|| frames.iter().rposition(is_shown_in_user_space))?;
    let called = &mut frames[caller + 1..];
    let call =
        called.iter().find(|frame| matches!(frame.role, Role::Standard | Role::Kernel)).map(|frame| frame.function);
    for frame in called {
        frame.is_folded = frame.role != Role::Remark;
    }
    call
}
