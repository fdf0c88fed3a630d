//! Linux's limit on the size of one variable.

use binnacle_api::Reason;

use crate::pod::model::{Container, Refusal, refuse};

/// The most bytes of one `NAME=value` with its closing NUL.
const VARIABLE_BYTES: usize = 128 << 10;

/// Refuses if a variable that injection sets or changes is too large for a process to be started with it.
pub fn check_sizes(container: &Container<'_>) -> Result<(), Refusal> {
    for variable in container.env.iter().filter(|variable| !variable.is_untouched()) {
        let value = variable.value().unwrap_or_default();
        let written = variable.name.len() + "=".len() + value.len() + "\0".len();
        if written <= VARIABLE_BYTES {
            continue;
        }
        // The kubelet turns each `$$` into `$`.
        let bytes = written - value.matches("$$").count();
        if bytes > VARIABLE_BYTES {
            let message =
                format!("{} would take {bytes} bytes; Linux allows {VARIABLE_BYTES} for one variable", variable.name);
            return refuse(Reason::VariableTooLarge, message);
        }
    }
    Ok(())
}
