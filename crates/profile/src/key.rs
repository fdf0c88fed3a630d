//! The names of attributes, from OpenTelemetry's semantic conventions.

/// The process's ID.
pub const PID: &str = "process.pid";
/// The name of the process's executable, without its folder.
pub const PROCESS_NAME: &str = "process.executable.name";
/// The path of the process's executable.
pub const EXECUTABLE: &str = "process.executable.path";
/// The ID that the container runtime gave the container.
pub const CONTAINER_ID: &str = "container.id";
/// The pod's UID.
pub const POD_UID: &str = "k8s.pod.uid";
/// The pod's name.
pub const POD_NAME: &str = "k8s.pod.name";
/// The pod's namespace.
pub const NAMESPACE: &str = "k8s.namespace.name";
/// The pod's quality-of-service class.
pub const QOS: &str = "k8s.pod.qos_class";
/// The machine's ID.
pub const HOST_ID: &str = "host.id";
/// The thread's name. It belongs to a sample, and the others to a process.
pub const THREAD_NAME: &str = "thread.name";
