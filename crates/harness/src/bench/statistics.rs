//! What benchmarks say of a series of values.

use anyhow::{Result, ensure};

/// The last third of a series that is flat is at most this many times its middle third.
const MAX_GROWTH: f64 = 1.1;

/// The median and the range, such as `2.0 (1.5 to 3.1)`.
pub fn spread(mut values: Vec<f64>, decimals: usize) -> String {
    values.sort_by(f64::total_cmp);
    let (Some(least), Some(most)) = (values.first(), values.last()) else { return "not measured".into() };
    let median = values[values.len() / 2];
    format!("{median:.decimals$} ({least:.decimals$} to {most:.decimals$})")
}

/// Fails if the mean of the last third of the readings exceeds that of the middle third by a tenth.
///
/// The first third is left for warming up.
pub fn ensure_flat(name: &str, readings: impl IntoIterator<Item = f64>) -> Result<()> {
    let readings = Vec::from_iter(readings);
    let third = readings.len() / 3;
    let middle = mean(&readings[third..2 * third]);
    let last = mean(&readings[readings.len() - third..]);
    ensure!(last <= middle * MAX_GROWTH, "{name} grew from {middle:.1} to {last:.1}");
    Ok(())
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_is_the_median_and_the_range() {
        for (values, text) in [
            (vec![], "not measured"),
            (vec![2.0], "2.0 (2.0 to 2.0)"),
            (vec![9.0, 1.0, 2.0], "2.0 (1.0 to 9.0)"),
            (vec![4.0, 3.0, 2.0, 1.0], "3.0 (1.0 to 4.0)"),
        ] {
            assert_eq!(spread(values, 1), text);
        }
    }

    #[test]
    fn only_growth_after_the_first_third_counts() {
        assert!(ensure_flat("memory", [1.0, 5.0, 10.0, 10.0, 10.0, 11.0]).is_ok());
        let error = ensure_flat("memory", [10.0, 10.0, 10.0, 10.0, 11.0, 12.0]).unwrap_err();
        assert_eq!(error.to_string(), "memory grew from 10.0 to 11.5");
    }
}
