//! The names of attributes, from OpenTelemetry's semantic conventions where those have one.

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
/// What the thread was doing. It belongs to a sample.
pub const THREAD_STATE: &str = "thread.state";
/// The thread's name. It belongs to a sample too, and the others to a process.
pub const THREAD_NAME: &str = "thread.name";

/// In the history: the workloads that the pod belongs to, itself among them, as in `Pod/cart-1,Deployment/cart`.
pub const WORKLOADS: &str = "binnacle.workloads";
/// In the history: the hash of the pod's template, which changes with each release.
pub const REVISION: &str = "binnacle.revision";
/// In the history: what was injected into the pod, as in `java,sidecar`.
pub const INJECTED: &str = "binnacle.injected";
/// In the history: it is there if the pod or one of its containers has a limit on CPU.
pub const HAS_CPU_LIMIT: &str = "binnacle.has_cpu_limit";
/// When the pod was created.
pub const POD_START: &str = "k8s.pod.start_time";
/// The pod's node.
pub const NODE_NAME: &str = "k8s.node.name";
/// The service that the pod is a replica of.
pub const SERVICE_NAME: &str = "service.name";
/// In the history: it is there if the pod says that it mirrors a static one. Any pod can say so of any static pod.
pub const IS_STATIC: &str = "binnacle.is_static";
