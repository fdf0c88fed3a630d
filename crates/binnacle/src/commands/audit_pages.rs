//! Reads a node's audit records, for `audit` and `why`.

use anyhow::Result;
use binnacle_api::node_audit::{PATH, Page, Query, Record};

use super::agents::Agents;
use crate::output::report;

/// Adds the records that a query selects, and moves the query past them. After a failure, it has added those before it.
pub async fn read_pages(agents: &Agents, node: &str, query: &mut Query, records: &mut Vec<Record>) -> Result<()> {
    loop {
        let page: Page = serde_json::from_slice(&agents.ask(node, PATH, query).await?)?;
        records.extend(page.records);
        if page.damaged > 0 {
            report("warning", format_args!("node {node}: {} damaged records are left out", page.damaged));
        }
        // An agent that claims to have more but does not move on must not hold the command forever.
        let has_advanced = page.next > query.after;
        query.after = page.next;
        if !page.has_more || !has_advanced {
            return Ok(());
        }
    }
}
