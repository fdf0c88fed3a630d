//! Where each runtime's file keeps its version. A version is only ever numbers and dots, whatever the file holds.

use super::elf::Elf;
use super::symbols;

/// The start of the record that Go's linker writes into every program.
pub const GO_BUILD_INFO: &[u8] = b"\xff Go buildinf:";

/// The version at the start of a text, such as 21.0.4 in `21.0.4+7-LTS`.
pub fn at_start(text: &[u8]) -> Option<String> {
    let numbers = Vec::from_iter(leading_numbers(text).iter().map(u16::to_string));
    (!numbers.is_empty()).then(|| numbers.join("."))
}

fn leading_numbers(text: &[u8]) -> Vec<u16> {
    const MAX_NUMBERS: usize = 4;
    let length = text.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    let text = String::from_utf8_lossy(&text[..length]);
    text.split('.').map_while(|number| number.parse().ok()).take(MAX_NUMBERS).collect()
}

/// Three numbers are asked for where the same words may also start a message, such as `ruby 1.8`.
fn full_version(text: &[u8]) -> Option<String> {
    at_start(text).filter(|version| version.split('.').count() == 3)
}

/// HotSpot describes itself in the words that it puts into a crash report.
pub fn of_java(elf: &Elf) -> Option<String> {
    // A vendor's name may come first, as in `JRE (Zulu 8.90.0.19) (1.8.0_472-b08)`.
    elf.find_constant(" JRE (", |rest| rest.split(|byte| *byte == b'(').take(2).find_map(java_release))
}

/// The version in the name of a release of Java. Java 8 calls itself `1.8.0_472`, which is 8.0.472 here.
pub fn java_release(name: &[u8]) -> Option<String> {
    match name.strip_prefix(b"1.") {
        Some(rest) => at_start(String::from_utf8_lossy(rest).replacen('_', ".", 1).as_bytes()),
        None => at_start(name),
    }
}

/// Node.js names itself to debuggers, and knows the address of its own sources.
pub fn of_nodejs(elf: &Elf) -> Option<String> {
    ["node.js/v", "nodejs.org/download/release/v"].iter().find_map(|marker| elf.find_constant(marker, full_version))
}

/// CPython exports its version from 3.11 on. Before that it is one constant among many.
pub fn of_python(elf: &Elf) -> Option<String> {
    if let Some(address) = symbols::exported(elf, "Py_Version") {
        let [major, minor, patch, _] =
            u32::from_le_bytes(*elf.read_at_address(address, 4)?.first_chunk()?).to_be_bytes();
        return Some(format!("{major}.{minor}.{patch}"));
    }
    // The tag of compiled files, such as `cpython-39`, tells which constant to look for. Python 2 has no tag.
    let minor = elf.find_constant("cpython-3", number_that_ends_constant);
    let series = minor.map_or("2.7".into(), |minor| format!("3.{minor}"));
    match elf.find_constant(&format!("{series}."), number_that_ends_constant) {
        Some(patch) => Some(format!("{series}.{patch}")),
        None => minor.map(|_| series),
    }
}

fn number_that_ends_constant(text: &[u8]) -> Option<u16> {
    let constant = text.split(|byte| *byte == 0).next()?;
    str::from_utf8(constant).ok()?.trim_end_matches('+').parse().ok()
}

/// Each of .NET's native files has a stamp for the program `what`.
pub fn of_dotnet(elf: &Elf) -> Option<String> {
    elf.reader.find(elf.extent_of(".data"), b"@(#)Version ", dotnet_release)
}

/// The stamp `8.0.1525.16413` is that of release 8.0.15, built in 2025. Releases before 5, and private builds, differ.
fn dotnet_release(stamp: &[u8]) -> Option<String> {
    match leading_numbers(stamp)[..] {
        [major @ 5..=40, 0, patch_and_year, ..] => Some(format!("{major}.0.{}", patch_and_year / 100)),
        _ => None,
    }
}

/// Go's version is in its build info.
pub fn of_go(elf: &Elf) -> Option<String> {
    const IS_INLINE: u8 = 2;
    let name = elf.reader.find(elf.extent_of(".go.buildinfo"), GO_BUILD_INFO, |rest| {
        let ([_pointer_size, flags], rest) = rest.split_first_chunk()?;
        let (pointers, rest) = rest.split_at_checked(16)?;
        if flags & IS_INLINE != 0 {
            let (length, rest) = rest.split_first()?;
            return rest.get(..usize::from(*length)).map(Vec::from);
        }
        // Before 1.18 the record points to a string, which is an address and a length.
        let word = |bytes: &[u8]| bytes.first_chunk().copied().map(u64::from_le_bytes);
        let string = elf.read_at_address(word(pointers)?, 16)?;
        elf.read_at_address(word(&string)?, word(string.get(8..)?)?)
    })?;
    at_start(name.strip_prefix(b"devel ").unwrap_or(&name).strip_prefix(b"go")?)
}

/// Ruby has the line that `ruby -v` prints.
pub fn of_ruby(elf: &Elf) -> Option<String> {
    elf.find_constant("ruby ", full_version)
}

/// PHP has the header `X-Powered-By`, whether it sends that or not.
pub fn of_php(elf: &Elf) -> Option<String> {
    elf.find_constant("-By: PHP/", full_version)
}

/// Perl has the line that `perl -v` prints.
pub fn of_perl(elf: &Elf) -> Option<String> {
    elf.find_constant("This is perl 5, version ", |rest| {
        let text = String::from_utf8_lossy(rest);
        let (minor, rest) = text.split_once(", subversion ")?;
        full_version(format!("5.{minor}.{rest}").as_bytes())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_a_few_small_numbers() {
        for (text, expected) in [
            ("21.0.4+7-LTS", Some("21.0.4")),
            ("21+35", Some("21")),
            ("3.12.", Some("3.12")),
            ("1.2.3.4.5", Some("1.2.3.4")),
            ("1.99999999999", Some("1")),
            ("v1", None),
            (".1", None),
        ] {
            assert_eq!(at_start(text.as_bytes()).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn old_java_loses_its_leading_one() {
        for (name, expected) in [("1.8.0_472-b08", "8.0.472"), ("1.7.0", "7.0"), ("11.0.2+9", "11.0.2")] {
            assert_eq!(java_release(name.as_bytes()).as_deref(), Some(expected));
        }
    }

    #[test]
    fn only_the_stamp_of_a_release_of_dotnet_is_read() {
        for (stamp, expected) in [
            ("8.0.1525.16413 @Commit", Some("8.0.15")),
            ("10.0.25.52411", Some("10.0.0")),
            ("4.700.22.55902", None),
            ("42.42.42.42424", None),
            ("N/A", None),
        ] {
            assert_eq!(dotnet_release(stamp.as_bytes()).as_deref(), expected, "{stamp}");
        }
    }
}
