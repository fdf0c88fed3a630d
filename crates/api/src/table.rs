//! Tables as kubectl prints them.

use crate::text::{Text, escape};

/// The number of spaces between two columns.
const GAP: usize = 2;

/// Lines up rows under their headings.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Text {
    let mut lines = vec![headings.map(String::from)];
    // The cells are escaped here, so that the columns are measured as they are printed.
    lines.extend(rows.into_iter().map(|cells| cells.map(|cell| escape(&cell).into_owned())));
    let mut widths = [0; N];
    for line in &lines {
        for (width, cell) in widths.iter_mut().zip(line) {
            *width = cell.chars().count().max(*width);
        }
    }
    lines.iter().map(|line| aligned(line, &widths)).collect()
}

/// Joins the cells of a line, each but the last padded to the width of its column.
fn aligned(cells: &[String], widths: &[usize]) -> String {
    let Some((last, padded)) = cells.split_last() else { return String::new() };
    let mut line = String::new();
    // A format's width cannot do this, since it is limited to 16 bits and others choose the names.
    for (cell, width) in padded.iter().zip(widths) {
        line += cell;
        line += &" ".repeat(width + GAP - cell.chars().count());
    }
    line += last;
    line.trim_end().into()
}
