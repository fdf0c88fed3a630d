//! The proxy variables that an operator passes on to its collectors.

/// The names of the proxy variables.
pub const PROXY: [&str; 3] = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];

/// The proxy variables that are set in `env`, each in upper and in lower case.
pub fn proxy_env(env: impl Fn(&str) -> Option<String>) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for name in PROXY {
        if let Some(value) = env(name) {
            variables.push((name.into(), value.clone()));
            variables.push((name.to_lowercase(), value));
        }
    }
    variables
}
