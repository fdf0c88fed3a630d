//! A container's security context.

use binnacle_api::is_dns_label;
use binnacle_api::json::Lenient;

use super::field::Field;
use super::formats::{Format, NON_NEGATIVE, OBJECT_NAME, RELATIVE_PATH};

const APP_ARMOR_PROFILE: Format = Format {
    accepts: |name| (1..4096).contains(&name.len()) && name.trim() == name,
    description: "a profile's name without surrounding white space",
};

const CREDENTIAL_SPEC: Format =
    Format { accepts: |text| (1..=64 << 10).contains(&text.len()), description: "a text of 1 byte to 64 KiB" };

const WINDOWS_USER: Format = Format { accepts: is_windows_user, description: "a Windows user, as in DOMAIN\\name" };

/// Checks a container's `securityContext`.
pub fn security_context(context: Field<'_>) {
    context.get("runAsUser").is_within(NON_NEGATIVE);
    context.get("runAsGroup").is_within(NON_NEGATIVE);
    context.get("procMount").is_one_of(&["Default", "Unmasked"]);
    context.get("seccompProfile").check(|field| profile(field, &RELATIVE_PATH));
    context.get("appArmorProfile").check(|field| profile(field, &APP_ARMOR_PROFILE));
    context.get("windowsOptions").check(windows_options);

    let escalation = context.get("allowPrivilegeEscalation");
    let is_admin = context.value["capabilities"]["add"].texts().any(|name| name == "CAP_SYS_ADMIN");
    if *escalation.value == false && (context.value["privileged"] == true || is_admin) {
        escalation.fail("cannot be false in a container that is privileged or adds CAP_SYS_ADMIN");
    }
}

/// Checks a seccomp or AppArmor profile.
fn profile(profile: Field<'_>, name_format: &Format) {
    let (kind, name) = (profile.get("type"), profile.get("localhostProfile"));
    kind.required().is_one_of(&["RuntimeDefault", "Localhost", "Unconfined"]);
    if kind.text() != "Localhost" {
        name.forbid("needs the type Localhost");
    } else if name.is_set() {
        name.has_format(name_format);
    } else {
        name.fail("is required with the type Localhost");
    }
}

fn windows_options(options: Field<'_>) {
    options.get("gmsaCredentialSpecName").has_format(&OBJECT_NAME);
    options.get("gmsaCredentialSpec").has_format(&CREDENTIAL_SPEC);
    options.get("runAsUserName").has_format(&WINDOWS_USER);
    // All containers of a pod are host processes or none is, and containers are added only to Linux pods.
    if options.value["hostProcess"] == true {
        options.get("hostProcess").fail("cannot be true in a Linux pod");
    }
}

fn is_windows_user(text: &str) -> bool {
    let (domain, user) = match text.split_once('\\') {
        Some((domain, user)) => (Some(domain), user),
        None => (None, text),
    };
    let is_reserved = |character| r#""/\:;|=,+*?<>@[]"#.contains(character);
    let is_user = user.len() <= 104 && !user.trim_matches(['.', ' ']).is_empty() && !user.contains(is_reserved);
    is_user && domain.is_none_or(is_windows_domain) && !text.contains(|character: char| character.is_ascii_control())
}

fn is_windows_domain(domain: &str) -> bool {
    let is_reserved = |character| r#"/:*?"<>|"#.contains(character);
    let is_netbios =
        (1..=15).contains(&domain.chars().count()) && !domain.starts_with('.') && !domain.contains(is_reserved);
    let is_dns = domain.len() < 256 && domain.to_ascii_lowercase().split('.').all(is_dns_label);
    is_netbios || is_dns
}
