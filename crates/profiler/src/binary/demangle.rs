//! Turns the symbols of Rust and C++ functions into their names.

use std::fmt::Write;

use cpp_demangle::{DemangleOptions, Symbol};

const MAX_NAME_BYTES: usize = 2048;

/// Text that refuses to grow past the bound, since a short mangled name can stand for an enormous one.
#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_NAME_BYTES { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// A function's name from its symbol. Rust names lose their hash, and C++ names their parameters. Any other stays.
pub fn demangle(symbol: &str) -> String {
    try_demangle(symbol).unwrap_or_else(|| symbol[..symbol.floor_char_boundary(MAX_NAME_BYTES)].into())
}

fn try_demangle(symbol: &str) -> Option<String> {
    let mut name = Bounded::default();
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}").ok()?;
    } else if symbol.starts_with("_Z") {
        let options = DemangleOptions::new().no_params().no_return_type();
        Symbol::new(symbol).ok()?.structured_demangle(&mut name, &options).ok()?;
    } else {
        return None;
    }
    Some(name.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn rust_and_cpp_names_are_demangled() {
        for (mangled, plain) in [
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
            ("_ZN4shop4Cart3addEi", "shop::Cart::add"),
            ("f", "f"),
            ("_Z", "_Z"),
        ] {
            assert_eq!(super::demangle(mangled), plain);
        }
    }
}
