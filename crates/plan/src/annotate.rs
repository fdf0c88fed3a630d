//! Auto-annotation: which `inject-<language>` annotations a workload or namespace gains or loses.
//!
//! Only a pair of the annotation and its marker, both `"true"`, is ours. Anything else is the user's and stays.

pub mod config;
mod edit;
mod rules;
mod services;

pub use self::edit::{Edit, apply, edited, requested_languages, restore_stored_pairs, template_annotations};
pub use self::rules::{Around, Rules, is_operand, restarts_with_namespace};
pub use self::services::Services;

#[cfg(test)]
mod tests;
