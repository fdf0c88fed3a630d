//! Go: a privileged container traces the program with eBPF, so the target itself is not changed.

use binnacle_api::inventory::RuntimeLanguage;
use binnacle_api::{NoteCode, Reason, keys};
use serde_json::json;

use super::job::Job;
use super::{sdk, tls};
use crate::pod::change::add;
use crate::pod::model::names::AGENT;
use crate::pod::model::sighting::is_launcher;
use crate::pod::model::{Applied, Draft, Note, Refusal, Variable, escape, refuse};

const TARGET: &str = "OTEL_GO_AUTO_TARGET_EXE";
const KERNEL_DEBUG: &str = "/sys/kernel/debug";

/// Adds the agent's container, and lets it see the pod's processes.
pub fn inject<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>) -> Result<Applied, Refusal> {
    let pod = job.context.pod;
    // With the node's processes in view there is nothing to share, and the API server forbids both together.
    draft.shares_processes = pod.spec.host_pid != Some(true);
    if draft.shares_processes && pod.spec.share_process_namespace == Some(false) {
        return refuse(Reason::ProcessNamespace, "shareProcessNamespace is false, so the agent cannot see the program");
    }
    if pod.spec.host_users == Some(false) {
        return refuse(Reason::ProcessNamespace, "hostUsers is false, so the agent cannot load eBPF programs");
    }

    let volume = json!({"name": "kernel-debug", "hostPath": {"path": KERNEL_DEBUG}});
    let volume = add::volume(job.context, draft, volume)?;
    let mut agent =
        job.agent_container(draft, AGENT, json!({"volumeMounts": [{"name": volume, "mountPath": KERNEL_DEBUG}]}));
    let explicit = &job.spec().go.security_context;
    agent.security_context =
        if explicit.is_null() { json!({"privileged": true, "runAsUser": 0}) } else { explicit.0.clone() };
    if let Some(path) = pod.metadata.annotations.get(keys::GO_TARGET) {
        agent.env.push(Variable::text(TARGET, path));
    }
    let mounts = tls::add_volumes(job, draft)?;
    draft.notes.extend(sdk::configure(job, &mut agent, &mounts, |_, _| Ok(()))?);
    let mut made_for = None;
    if !agent.env.iter().any(|variable| variable.name == TARGET && variable.value() != Some("")) {
        let Some(path) = found_program(job) else {
            let message = format!("neither the annotation nor {TARGET} names the program to trace");
            return refuse(Reason::GoTargetMissing, message);
        };
        agent.env.retain(|variable| variable.name != TARGET);
        agent.env.insert(0, Variable::text(TARGET, escape(path)));
        made_for = Some(path.into());
    }

    let mut place = draft.last_regular();
    if pod.runs_to_completion() && job.context.settings.kube_version.has_native_sidecars() {
        agent.restart_policy = "Always".into();
        place = draft.last_init();
    } else if pod.runs_to_completion() {
        let message = "before Kubernetes 1.29 the Go agent may keep running after the other containers end";
        draft.note(Note::new(NoteCode::JobWillNotComplete, message));
    }
    job.add(draft, agent, place)?;
    Ok(Applied { made_for, ..Applied::injected(format!("adds container {AGENT}, which traces the program")) })
}

/// The path of the Go program that the inventory has found in the container.
fn found_program<'j>(job: &Job<'j, '_>) -> Option<&'j str> {
    let finding = &job.sighting?.finding;
    let is_go = finding.runtime.language == RuntimeLanguage::Go && !is_launcher(finding);
    (is_go && finding.executable.starts_with('/')).then_some(&finding.executable)
}
