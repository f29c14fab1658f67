//! Reading the certificates that the TLS port needs.

use std::fs;
use std::path::{Path, PathBuf};

use ae::net::tls::{Authorities, ClientAuth, Identity, ServerSettings};
use anyhow::{Context, ensure};

use super::Loop;
use crate::config::{ClientCertificate, Config};
use crate::state::Server;

/// Clients that are already connected keep the certificates that they began with.
pub fn load(_: &mut Loop, server: &mut Server) -> anyhow::Result<()> {
    if server.config.tls_port != 0 {
        server.tls = Some(settings(&server.config)?);
    }
    Ok(())
}

fn settings(config: &Config) -> anyhow::Result<ServerSettings> {
    let chain = config
        .tls_cert_file
        .as_ref()
        .context("tls-port needs tls-cert-file")?;
    let key = config
        .tls_key_file
        .as_ref()
        .context("tls-port needs tls-key-file")?;
    let identity = Identity::from_files(chain, key)?;
    let client_auth = match config.tls_auth_clients {
        ClientCertificate::NotAsked => ClientAuth::Off,
        ClientCertificate::Optional => ClientAuth::Optional(authorities(config)?),
        ClientCertificate::Required => ClientAuth::Required(authorities(config)?),
    };
    Ok(ServerSettings::new(&identity, client_auth)?)
}

fn authorities(config: &Config) -> anyhow::Result<Authorities> {
    let mut files: Vec<_> = config.tls_ca_cert_file.iter().cloned().collect();
    if let Some(folder) = &config.tls_ca_cert_dir {
        files.extend(
            hashed_files(folder).with_context(|| format!("cannot read {}", folder.display()))?,
        );
    }
    ensure!(
        !files.is_empty(),
        "to check clients, give tls-ca-cert-file or a tls-ca-cert-dir that `openssl rehash` has \
         prepared; or set tls-auth-clients no"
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
