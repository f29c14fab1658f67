//! Reading the certificates that the TLS port and the links to other servers need.

use std::fs;
use std::path::{Path, PathBuf};

use ae::net::tls::{Authorities, ClientAuth, ClientSettings, Identity, ServerSettings};
use anyhow::{Context, bail, ensure};

use crate::config::{ClientCertificate, Config, cipher_suites, tls_versions};
use crate::server::{Loop, Server};

/// Clients that are already connected keep the certificates that they began with. A failure
/// changes nothing.
pub fn load(_: &mut Loop, server: &mut Server) -> anyhow::Result<()> {
    let config = &server.config;
    let has_tls_bus = config.tls_cluster && config.cluster_enabled;
    let port = (config.tls_port != 0)
        .then(|| settings(config, config.tls_auth_clients))
        .transpose()?;
    let bus = has_tls_bus
        .then(|| settings(config, ClientCertificate::Required))
        .transpose()?;
    let to_master = config
        .tls_replication
        .then(|| link_settings(config, "tls-replication"))
        .transpose()?;
    let to_nodes = match config
        .tls_cluster
        .then(|| link_settings(config, "tls-cluster"))
        .transpose()
    {
        // Outside a cluster only MIGRATE needs them, and it says so.
        Err(_) if !has_tls_bus => None,
        result => result?,
    };
    server.replication.set_tls(to_master);
    server.migration.set_tls(to_nodes.clone());
    server.cluster.set_tls(bus, to_nodes);
    server.tls = port.or(server.tls.take());
    Ok(())
}

fn link_settings(config: &Config, switch: &str) -> anyhow::Result<ClientSettings> {
    let identity = match (&config.tls_client_cert_file, &config.tls_client_key_file) {
        (Some(chain), Some(key)) => Some((chain, key)),
        (None, None) => config
            .tls_cert_file
            .as_ref()
            .zip(config.tls_key_file.as_ref()),
        _ => bail!("tls-client-cert-file and tls-client-key-file go together"),
    };
    let identity = identity.map(|(chain, key)| Identity::from_files(chain, key));
    let authorities = authorities(config, "other servers", switch)?;
    let mut settings = ClientSettings::new(&authorities, identity.transpose()?.as_ref())?;
    // Nodes know each other by addresses that gossip gives, and that change.
    settings.set_name_check(!config.cluster_enabled)?;
    settings.set_versions(&tls_versions(config)?)?;
    if let Some(suites) = cipher_suites(config)? {
        settings.set_cipher_suites(suites)?;
    }
    Ok(settings)
}

fn settings(
    config: &Config,
    client_certificate: ClientCertificate,
) -> anyhow::Result<ServerSettings> {
    let chain = config
        .tls_cert_file
        .as_ref()
        .context("tls-port needs tls-cert-file")?;
    let key = config
        .tls_key_file
        .as_ref()
        .context("tls-port needs tls-key-file")?;
    let identity = Identity::from_files(chain, key)?;
    let authorities = || authorities(config, "clients", "tls-auth-clients");
    let client_auth = match client_certificate {
        ClientCertificate::NotAsked => ClientAuth::Off,
        ClientCertificate::Optional => ClientAuth::Optional(authorities()?),
        ClientCertificate::Required => ClientAuth::Required(authorities()?),
    };
    let mut settings = ServerSettings::new(&identity, client_auth)?;
    settings.set_versions(&tls_versions(config)?)?;
    if let Some(suites) = cipher_suites(config)? {
        settings.set_cipher_suites(suites)?;
    }
    Ok(settings)
}

/// `switch` is the directive that has `whom` checked.
fn authorities(config: &Config, whom: &str, switch: &str) -> anyhow::Result<Authorities> {
    let mut files: Vec<_> = config.tls_ca_cert_file.iter().cloned().collect();
    if let Some(folder) = &config.tls_ca_cert_dir {
        files.extend(
            hashed_files(folder).with_context(|| format!("cannot read {}", folder.display()))?,
        );
    }
    ensure!(
        !files.is_empty(),
        "to check {whom}, give tls-ca-cert-file or a tls-ca-cert-dir that `openssl rehash` has \
         prepared; or set {switch} no"
    );
    Ok(Authorities::from_files(files)?)
}

/// OpenSSL trusts only the files with names such as `9d66eef0.0`, so no others are trusted here.
fn hashed_files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let is_hashed = |name: &str| {
        name.split_once('.').is_some_and(|(hash, number)| {
            hash.len() == 8
                && u32::from_str_radix(hash, 16).is_ok()
                && number.parse::<u32>().is_ok()
        })
    };
    let entries = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    let hashed = entries
        .iter()
        .filter(|entry| entry.file_name().to_str().is_some_and(is_hashed));
    Ok(hashed.map(fs::DirEntry::path).collect())
}
