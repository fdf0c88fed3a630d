//! The relay's paths. They have the shape of the API's own, so that RBAC applies to them.
//!
//! ```text
//! POST /apis/GROUP/VERSION[/namespaces/NAMESPACE]/nodeagents                       the nodes that run the container in the body
//! POST /apis/GROUP/VERSION[/namespaces/NAMESPACE]/nodeagents/NODE/CONTAINER/v1/…   a request to that container
//! ```

use binnacle_api::is_dns_label;
use binnacle_plan::names::is_object_name;

use crate::well_known::{NODE_AGENTS, RELAY_API_VERSION};

/// What a path asks for.
#[derive(Debug, PartialEq, Eq)]
pub struct Route<'a> {
    /// The namespace that it is about. `None` is all of them.
    pub namespace: Option<&'a str>,
    pub target: Target<'a>,
}

/// Who is to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target<'a> {
    /// The relay, with the list of nodes.
    Nodes,
    /// An agent, at a path of its own API.
    Agent { node: &'a str, container: &'a str, path: &'a str },
}

impl<'a> Route<'a> {
    /// The route of a path, if it has one.
    pub fn of(path: &'a str) -> Option<Self> {
        let rest = path.strip_prefix("/apis/")?.strip_prefix(RELAY_API_VERSION)?.strip_prefix('/')?;
        let (namespace, rest) = match rest.strip_prefix("namespaces/") {
            Some(rest) => {
                rest.split_once('/').filter(|(name, _)| is_dns_label(name)).map(|(name, rest)| (Some(name), rest))?
            }
            None => (None, rest),
        };
        let rest = rest.strip_prefix(NODE_AGENTS.plural)?;
        if rest.is_empty() {
            return Some(Self { namespace, target: Target::Nodes });
        }
        let (node, rest) = rest.strip_prefix('/')?.split_once('/')?;
        let (container, path) = rest.split_at(rest.find('/')?);
        // The audience goes before this path, and nothing in it may lead back out.
        let is_plain =
            path.starts_with("/v1/") && path.bytes().all(|byte| byte == b'/' || byte.is_ascii_alphanumeric());
        (is_plain && is_object_name(node))
            .then_some(Self { namespace, target: Target::Agent { node, container, path } })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_path_of_an_agents_api_is_passed_on() {
        let agent = Target::Agent { node: "n.1", container: "qos", path: "/v1/audit" };
        for (rest, expected) in [
            ("nodeagents", Some((None, Target::Nodes))),
            ("namespaces/shop/nodeagents", Some((Some("shop"), Target::Nodes))),
            ("namespaces/shop/nodeagents/n.1/qos/v1/audit", Some((Some("shop"), agent))),
            ("namespaces//nodeagents/n.1/qos/v1/audit", None),
            ("namespaces/shop/nodeagents/n.1/qos/v1/../../v1/audit", None),
            ("namespaces/shop/nodeagents/n.1/qos/namespaces/bank/v1/audit", None),
            ("namespaces/shop/nodeagents/n,a=b/qos/v1/audit", None),
            ("namespaces/shop/pods", None),
        ] {
            let path = format!("/apis/{RELAY_API_VERSION}/{rest}");
            assert_eq!(Route::of(&path), expected.map(|(namespace, target)| Route { namespace, target }), "{rest}");
        }
    }
}
