//! What is wrong with an object, field by field.

/// A problem with one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The keys and list indexes that lead to the field.
    pub path: Vec<String>,
    /// What is wrong, worded to follow the path, as in "is required".
    pub problem: String,
}

impl Finding {
    /// Makes a finding. `path` has a dot between its steps.
    pub fn new(path: &str, problem: impl Into<String>) -> Self {
        Self { path: path.split('.').map(Into::into).collect(), problem: problem.into() }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (index, step) in self.path.iter().enumerate() {
            match index {
                0 => write!(f, "{step}")?,
                _ if step.parse::<usize>().is_ok() => write!(f, "[{step}]")?,
                _ if step.contains(['.', '/']) => write!(f, "[{step:?}]")?,
                _ => write!(f, ".{step}")?,
            }
        }
        if !self.path.is_empty() {
            f.write_str(": ")?;
        }
        f.write_str(&self.problem)
    }
}

/// All that is wrong with an object, by how much it matters.
#[derive(Debug, Default)]
pub struct Findings {
    /// What makes the API server refuse the object.
    pub errors: Vec<Finding>,
    /// What is accepted, but is probably a mistake.
    pub warnings: Vec<Finding>,
    /// What is worth saying when the object is applied, but not each time that a file is read.
    pub advice: Vec<Finding>,
}

impl Findings {
    /// Adds advice, at a path with dots.
    pub fn advise(&mut self, path: &str, problem: impl Into<String>) {
        self.advice.push(Finding::new(path, problem));
    }

    /// Adds an error, at a path with dots.
    pub fn error(&mut self, path: &str, problem: impl Into<String>) {
        self.errors.push(Finding::new(path, problem));
    }

    /// Adds a warning, at a path with dots.
    pub fn warn(&mut self, path: &str, problem: impl Into<String>) {
        self.warnings.push(Finding::new(path, problem));
    }
}
