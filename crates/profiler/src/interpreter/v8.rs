use super::*; pub fn attach(file: &RuntimeFile<'_>) -> Result<Box<dyn Attached>, Refusal> { Err(Refusal::Unsupported) }
