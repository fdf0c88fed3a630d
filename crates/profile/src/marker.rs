//! The names that the profiler makes up: for stubs, and for the frames that stand in a stack as remarks.

/// At the root of a stack whose outer frames could not be found.
pub const CUT_OFF: &str = "[cut off]";
/// At the root of a stack that passes through a file that the profiler could not open.
pub const UNOPENED: &str = "[unopened file]";
/// The only frame of the samples for whose stacks a profile had no room.
pub const OVERFLOW: &str = "[too many stacks]";

/// The start of [`unsupported`].
pub(crate) const UNSUPPORTED: &str = "[unsupported ";
/// The start of [`unread`].
const UNREAD: &str = "[unread ";

/// At the root of a stack in a runtime whose version or kind of build is not known.
pub fn unsupported(runtime: &str, version: Option<&str>) -> String {
    format!("{UNSUPPORTED}{runtime} {}]", version.unwrap_or("version"))
}

/// In place of a runtime's frame whose name could not be read.
pub fn unread(runtime: &str) -> String {
    format!("{UNREAD}{runtime} frame]")
}

/// The end of the name of a stub through which a file calls another file's function.
pub const STUB_SUFFIX: &str = "@plt";
/// The name of such a stub if its target has none.
pub const STUB: &str = "[plt]";

/// Whether a name is that of a stub, which even a stripped file has.
pub(crate) fn is_stub(name: &str) -> bool {
    name == STUB || name.ends_with(STUB_SUFFIX)
}

/// Whether a name is that of a remark, and not of any code.
pub(crate) fn is_remark(name: &str) -> bool {
    [CUT_OFF, UNOPENED, OVERFLOW].contains(&name) || name.starts_with(UNSUPPORTED) || name.starts_with(UNREAD)
}
