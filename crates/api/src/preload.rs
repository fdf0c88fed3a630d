//! The names by which the injector, the preload library and `status` find each other in a pod.

/// The volume that holds the library, and the init container that fills it.
pub const NAME: &str = "binnacle-preload";
/// Starts the name of each init container that looks at an application's image. It runs that image, not one of ours.
pub const INSPECTOR_PREFIX: &str = "binnacle-inspect-";
/// Where every container mounts the volume.
pub const FOLDER: &str = "/binnacle-preload";
/// The helper program in the preload image.
pub const PROGRAM_IN_IMAGE: &str = "/preload/binnacle-preload";
/// The helper program in the volume.
pub const PROGRAM: &str = "/binnacle-preload/binnacle-preload";
/// The library in the volume.
pub const LIBRARY: &str = "/binnacle-preload/libbinnacle.so";

/// The variable that names the application's container.
pub const CONTAINER: &str = "BINNACLE_CONTAINER";
/// The variable that lists the container's agents, as `language=folder` with commas between.
pub const AGENTS: &str = "BINNACLE_AGENTS";
/// The variable that holds the container's memory limit in bytes.
pub const MEMORY_LIMIT: &str = "BINNACLE_MEMORY_LIMIT";
/// The variable that is `true` if the agent is to be loaded beside another.
pub const ALLOW_OTHER_AGENT: &str = "BINNACLE_ALLOW_OTHER_AGENT";
/// Followed by a variable's name: the value that it gets unless the application has its own.
pub const DEFAULT_PREFIX: &str = "BINNACLE_DEFAULT_";
