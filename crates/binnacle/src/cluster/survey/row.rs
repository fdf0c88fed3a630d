//! A survey's rows, each with a sample of the workload's pods.

use binnacle_plan::survey;

use super::pods::Sample;

/// What a survey finds out about one workload.
pub type Row = survey::Row<Sample>;
