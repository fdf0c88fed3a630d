//! Go 1.20 to 1.27. Its frames are left and named by its file's table. The BPF program adds what is not on the sampled
//! stack: the goroutine's labels, and its frames while its thread works for it on another stack.

mod abi;

use zerocopy::IntoBytes;

use self::abi::GoLayout;
use super::runtime_file::RuntimeFile;
use super::traits::{Attached, Refusal, Walker};
use crate::process::Remote;

/// Attaches to a Go program. The offsets are from the debug information of a program built by each version.
pub fn attach(file: &RuntimeFile<'_>) -> Result<Box<dyn Attached>, Refusal> {
    let (1, minor) = file.version()? else { return Err(Refusal::Unsupported) };
    let labels = match minor {
        20 => 360,
        21 | 22 | 25 => 344,
        23 | 24 | 26 | 27 => 352,
        _ => return Err(Refusal::Unsupported),
    };
    let (saved_link, current_goroutine) = if minor < 25 { (96, 192) } else { (88, 184) };
    Ok(Box::new(GoLayout { saved_link, current_goroutine, labels, has_label_map: (minor < 24).into() }))
}

impl Attached for GoLayout {
    fn walker(&mut self, _thread_pointer: u64, _memory: &Remote) -> Option<Walker<'_>> {
        Some(Walker { tag: abi::INTERPRETER_GO, layout: self.as_bytes() })
    }

    fn cached_bytes(&self) -> usize {
        0
    }
}
