//! Decides which workloads to restart, and when.
