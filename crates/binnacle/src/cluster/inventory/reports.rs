//! Joins the nodes' reports with the pods that a survey lists.

use binnacle_daemon::api::{Api, Error};
use binnacle_plan::Settings;
use binnacle_plan::fleet::{Cause, Readings};
use binnacle_plan::inventory::{Claims, ListedPod, Report};

use super::REPORTS;
use super::cursor::Cursor;

/// A cursor before the reports of a namespace. An empty `namespace` means all.
pub fn list_reports<'a>(api: &'a Api, namespace: &str) -> Cursor<'a> {
    // A node that is taken over can fill each of its reports to 1.5 MiB, and a page of those must fit the leader's memory.
    const PAGE_SIZE: u32 = 25;
    Cursor::new(api.pages(REPORTS.path(namespace, ""), "").of_size(PAGE_SIZE))
}

/// The reports of a namespace or of all, read beside a list of the pods. It keeps those of one namespace at a time.
pub struct Reports<'a> {
    /// The list, or why there is none.
    list: Result<Cursor<'a>, Cause>,
    /// The namespace that the claims are about.
    namespace: String,
    claims: Claims,
}

impl<'a> Reports<'a> {
    /// Reads nothing yet. An empty `namespace` means all. Reports left from when the inventory was on are ignored.
    pub fn new(api: &'a Api, settings: &Settings, namespace: &str) -> Self {
        let list = settings.inventory.then(|| list_reports(api, namespace));
        Self { list: list.ok_or(Cause::NoInventory), namespace: String::new(), claims: Claims::default() }
    }

    /// Adds what its node says of a pod to the readings of its workload. Pods must come in the order of their list.
    pub async fn add_pod(&mut self, namespace: &str, pod: &str, readings: &mut Readings) {
        if self.move_to(namespace).await.is_err() {
            self.list = Err(Cause::ReportsNotRead);
        }
        if let Err(cause) = self.list {
            return readings.add_unknown(cause);
        }
        match ListedPod::read(pod) {
            Ok(pod) if pod.is_active => readings.add(&pod, &self.claims.believe(&pod)),
            Ok(_) => {}
            Err(_) => readings.add_unknown(Cause::NotReported),
        }
    }

    async fn move_to(&mut self, namespace: &str) -> Result<(), Error> {
        let Ok(list) = &mut self.list else { return Ok(()) };
        if self.namespace != namespace {
            self.namespace = namespace.into();
            self.claims = Claims::default();
            while let Some(report) = list.next_in(namespace).await? {
                self.claims.add(Report::read(report.get()));
            }
        }
        Ok(())
    }
}
