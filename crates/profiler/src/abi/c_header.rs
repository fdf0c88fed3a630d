//! Defines constants and structures once, for both Rust and the BPF program.

/// Defines the items in Rust, and a test that compares them with a header in the agent's `bpf` folder.
///
/// `BINNACLE_WRITE_HEADERS=1 cargo test c_header` writes the headers. Deriving `IntoBytes` rules out padding, so the same
/// fields in the same order have the same offsets in both languages.
macro_rules! c_header {
    (
        file = $file:literal;
        constants {$(
            $(#[doc = $constant_doc:literal])+
            pub const $constant:ident: $constant_type:ty = $value:literal;
        )+}
        $(
            $(#[doc = $doc:literal])+
            pub struct $name:ident as $c_name:ident {$(
                $(#[doc = $field_doc:literal])+
                pub $field:ident: $field_type:ty,
            )+}
        )+
    ) => {
        $(
            $(#[doc = $constant_doc])+
            pub const $constant: $constant_type = $value;
        )+
        $(
            $(#[doc = $doc])+
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            #[derive(zerocopy::FromBytes, zerocopy::IntoBytes, zerocopy::Immutable, zerocopy::KnownLayout)]
            #[repr(C)]
            pub struct $name {$(
                $(#[doc = $field_doc])+
                pub $field: $field_type,
            )+}

            impl Default for $name {
                fn default() -> Self {
                    zerocopy::FromZeros::new_zeroed()
                }
            }

            #[cfg(test)]
            impl $crate::abi::c_header::writer::CType for $name {
                fn declare(name: &str) -> String {
                    format!("struct {} {name}", stringify!($c_name))
                }
            }
        )+

        #[test]
        fn the_c_header_is_up_to_date() {
            let mut header = $crate::abi::c_header::writer::Header::new(module_path!());
            $(header.constant(&[$($constant_doc),+], stringify!($constant), $constant);)+
            $(
                header.begin_struct(&[$($doc),+], stringify!($c_name));
                $(header.field::<$field_type>(&[$($field_doc),+], stringify!($field));)+
                header.end_struct(stringify!($c_name), size_of::<$name>());
            )+
            header.compare_with($file);
        }
    };
}

pub(crate) use c_header;

#[cfg(test)]
pub(crate) mod writer {
    /// A type that C has too.
    pub trait CType {
        /// The declaration of a field of this type.
        fn declare(name: &str) -> String;
    }

    impl CType for u8 {
        fn declare(name: &str) -> String {
            format!("__u8 {name}")
        }
    }

    impl CType for u32 {
        fn declare(name: &str) -> String {
            format!("__u32 {name}")
        }
    }

    impl CType for u64 {
        fn declare(name: &str) -> String {
            format!("__u64 {name}")
        }
    }

    impl<T: CType, const N: usize> CType for [T; N] {
        fn declare(name: &str) -> String {
            T::declare(&format!("{name}[{N}]"))
        }
    }

    /// The text of a C header, so far.
    pub struct Header(String);

    impl Header {
        /// Starts the header for a Rust module.
        pub fn new(module: &str) -> Self {
            Self(format!(
                "// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only\n\
                 // Generated from {module} by `BINNACLE_WRITE_HEADERS=1 cargo test c_header`.\n\
                 #pragma once\n\n#include <linux/types.h>\n\n"
            ))
        }

        fn comment(&mut self, indent: &str, lines: &[&str]) {
            for line in lines {
                self.0 += &format!("{indent}//{line}\n");
            }
        }

        /// Adds a `#define`.
        pub fn constant(&mut self, doc: &[&str], name: &str, value: impl std::fmt::Display) {
            self.comment("", doc);
            self.0 += &format!("#define {name} {value}\n");
        }

        /// Opens a structure.
        pub fn begin_struct(&mut self, doc: &[&str], name: &str) {
            self.0 += "\n";
            self.comment("", doc);
            self.0 += &format!("struct {name} {{\n");
        }

        /// Adds a field to the open structure.
        pub fn field<T: CType>(&mut self, doc: &[&str], name: &str) {
            self.comment("    ", doc);
            self.0 += &format!("    {};\n", T::declare(name));
        }

        /// Closes a structure, and has the C compiler check that it adds no padding either.
        pub fn end_struct(&mut self, name: &str, size: usize) {
            self.0 += &format!("}};\n_Static_assert(sizeof(struct {name}) == {size}, \"it has padding\");\n");
        }

        /// Fails unless a file in the agent's `bpf` folder has this text.
        pub fn compare_with(self, file: &str) {
            let path = format!("{}/../agent/bpf/{file}", env!("CARGO_MANIFEST_DIR"));
            if std::env::var_os("BINNACLE_WRITE_HEADERS").is_some() {
                std::fs::write(&path, &self.0).unwrap();
            }
            let is_current = std::fs::read_to_string(&path).is_ok_and(|text| text == self.0);
            assert!(is_current, "{path} is stale; run `BINNACLE_WRITE_HEADERS=1 cargo test c_header`");
        }
    }
}
