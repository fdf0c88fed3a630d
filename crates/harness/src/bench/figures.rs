//! The table in which a benchmark sets binnacle beside its peer.

use super::contender::Contender;
use super::statistics::spread;

/// Named figures of each contender, round by round. The rows are in the order in which they were first added.
#[derive(Default)]
pub struct Figures {
    rows: Vec<Row>,
}

struct Row {
    name: &'static str,
    binnacle: Vec<f64>,
    peer: Vec<f64>,
}

impl Figures {
    /// Adds one round's value of a figure.
    pub fn add(&mut self, contender: Contender, name: &'static str, value: f64) {
        let index = self.rows.iter().position(|row| row.name == name).unwrap_or(self.rows.len());
        if index == self.rows.len() {
            self.rows.push(Row { name, binnacle: Vec::new(), peer: Vec::new() });
        }
        match contender {
            Contender::Binnacle => self.rows[index].binnacle.push(value),
            Contender::Peer => self.rows[index].peer.push(value),
        }
    }

    /// Prints the table in Markdown.
    pub fn print(self, title: &str) {
        println!("\n{title}\n\n| | binnacle | Peer | Ratio |\n|---|---|---|---|");
        for row in self.rows {
            println!("{}", row.into_markdown());
        }
    }
}

impl Row {
    fn into_markdown(self) -> String {
        let ratios = self.binnacle.iter().zip(&self.peer).map(|(binnacle, peer)| binnacle / peer);
        let ratios = spread(ratios.filter(|ratio| ratio.is_finite()).collect(), 3);
        format!("| {} | {} | {} | {ratios} |", self.name, spread(self.binnacle, 1), spread(self.peer, 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_taken_round_by_round_where_the_peer_has_a_value() {
        let mut figures = Figures::default();
        for (binnacle, peer) in [(1.0, 4.0), (3.0, 0.0)] {
            figures.add(Contender::Binnacle, "Both", binnacle);
            figures.add(Contender::Binnacle, "Alone", binnacle);
            figures.add(Contender::Peer, "Both", peer);
        }
        assert_eq!(
            Vec::from_iter(figures.rows.into_iter().map(Row::into_markdown)),
            [
                "| Both | 3.0 (1.0 to 3.0) | 4.0 (0.0 to 4.0) | 0.250 (0.250 to 0.250) |",
                "| Alone | 3.0 (1.0 to 3.0) | not measured | not measured |",
            ]
        );
    }
}
