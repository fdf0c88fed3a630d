//! The parts of Koordinator's ConfigMap that concern a node.

/// One key of the ConfigMap, which holds a JSON document.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    /// Suppression and eviction.
    Thresholds,
    /// Memory protection, resctrl and `cpu.idle`, by class.
    Classes,
    /// CPU burst.
    Burst,
    /// The sysctls.
    System,
}

impl Section {
    /// All sections, in the order in which they are read.
    pub const ALL: [Self; 4] = [Self::Thresholds, Self::Classes, Self::Burst, Self::System];

    /// Its key in the ConfigMap.
    pub fn key(self) -> &'static str {
        match self {
            Self::Thresholds => "resource-threshold-config",
            Self::Classes => "resource-qos-config",
            Self::Burst => "cpu-burst-config",
            Self::System => "system-config",
        }
    }
}
