//! The certificates, keys, tokens and kubeconfigs in a control plane's folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use binnacle_daemon::tls::Identity;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use serde_json::json;

/// The address of the Service `kubernetes`, by which pods reach the API server.
const SERVICE_ADDRESS: &str = "10.96.0.1";

/// Writes what an API server at this address needs, and gives the admin's token.
pub fn write_server_files(folder: &Path, address: &str) -> Result<String> {
    let serving = Identity::self_signed(&[address, SERVICE_ADDRESS])?;
    let accounts = KeyPair::generate()?;
    let token = random_token()?;
    fs::write(folder.join("serving.crt"), serving.certificate)?;
    fs::write(folder.join("serving.key"), serving.key)?;
    fs::write(folder.join("accounts.key"), accounts.serialize_pem())?;
    fs::write(folder.join("accounts.pub"), accounts.public_key_pem())?;
    fs::write(folder.join("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;
    write_proxy_files(folder)?;
    Ok(token)
}

/// Writes the certificate with which the API server calls the servers that extend it, and its authority, as kubeadm does.
fn write_proxy_files(folder: &Path) -> Result<()> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    let (mut client, key) = (CertificateParams::default(), KeyPair::generate()?);
    client.distinguished_name.push(DnType::CommonName, "front-proxy-client");
    client.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
    fs::write(folder.join("proxy-authority.crt"), authority.pem())?;
    fs::write(folder.join("proxy.crt"), client.signed_by(&key, &authority)?.pem())?;
    Ok(fs::write(folder.join("proxy.key"), key.serialize_pem())?)
}

/// A token that cannot be guessed: the letters and digits of a new private key.
fn random_token() -> Result<String> {
    Ok(KeyPair::generate()?.serialize_pem().chars().filter(char::is_ascii_alphanumeric).collect())
}

/// Writes `USER.kubeconfig` for the API server at a URL, and gives its path.
pub fn write_kubeconfig(folder: &Path, user: &str, server: &str, token: &str) -> Result<PathBuf> {
    let cluster = json!({"server": server, "certificate-authority": folder.join("serving.crt")});
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": user, "user": {"token": token}}],
    });
    let path = folder.join(format!("{user}.kubeconfig"));
    fs::write(&path, config.to_string())?;
    Ok(path)
}
