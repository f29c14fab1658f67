//! The command line.

use std::error::Error;
use std::num::NonZero;
use std::time::Duration;

use ae::net::tls::{ClientAuth, Identity, ServerSettings};
use lexopt::prelude::*;

use crate::proxy::Settings;

const USAGE: &str = "\
usage: http_proxy PORT UPSTREAM_HOST:PORT [flags]

It listens on 127.0.0.1, and port 0 picks a free one. SIGTERM and SIGINT drain it.

  --tls CHAIN KEY            speak TLS to clients, with these PEM files
  --sni NAME CHAIN KEY       show these instead to clients that ask for NAME; may be repeated
  --metrics-port PORT        serve Prometheus metrics at /metrics on this port
  --max-clients COUNT        further clients wait to be accepted (1024)
  --head-timeout SECONDS     for the whole head of a request (10)
  --idle-timeout SECONDS     for a connection between requests (60)
  --connect-timeout SECONDS  for finding the upstream and connecting to it (5)
  --stall-timeout SECONDS    for an exchange in which nothing moves (60)
  --drain-timeout SECONDS    for the exchanges that are under way at a signal (30)

A head may have 64 KiB and 256 headers.";

pub struct Flags {
    pub port: u16,
    pub metrics_port: Option<u16>,
    pub settings: Settings,
}

impl Flags {
    pub fn parse() -> Result<Self, Box<dyn Error>> {
        let parser = &mut lexopt::Parser::from_env();
        let mut settings = Settings::default();
        let (mut operands, mut metrics_port) = (Vec::new(), None);
        let (mut identity, mut named_identities) = (None, Vec::new());
        while let Some(argument) = parser.next()? {
            match argument {
                Value(operand) => operands.push(operand.string()?),
                Long("tls") => identity = Some(read_identity(parser)?),
                Long("sni") => {
                    named_identities.push((parser.value()?.string()?, read_identity(parser)?));
                }
                Long("metrics-port") => metrics_port = Some(parser.value()?.parse()?),
                Long("max-clients") => {
                    settings.max_clients = parser.value()?.parse::<NonZero<usize>>()?.get();
                }
                Long("head-timeout") => settings.head_timeout = seconds(parser)?,
                Long("idle-timeout") => settings.idle_timeout = seconds(parser)?,
                Long("connect-timeout") => settings.connect_timeout = seconds(parser)?,
                Long("stall-timeout") => settings.stall_timeout = seconds(parser)?,
                Long("drain-timeout") => settings.drain_timeout = seconds(parser)?,
                Long("help") | Short('h') => {
                    println!("{USAGE}");
                    std::process::exit(0);
                }
                _ => return Err(argument.unexpected().into()),
            }
        }

        let [port, upstream] = &operands[..] else {
            return Err(USAGE.into());
        };
        let Some((host, upstream_port)) = upstream.rsplit_once(':') else {
            return Err(format!("the upstream {upstream:?} is not HOST:PORT").into());
        };
        settings.upstream_host = host.to_owned();
        settings.upstream_port = parse_port(upstream_port)?;

        if let Some(identity) = identity {
            let mut tls = ServerSettings::new(&identity, ClientAuth::Off)?;
            tls.set_named_identities(named_identities)?;
            tls.set_alpn(["http/1.1", "http/1.0"])?;
            settings.tls = Some(tls);
        } else if !named_identities.is_empty() {
            return Err("--sni needs --tls, for clients that ask for none of its names".into());
        }
        Ok(Self {
            port: parse_port(port)?,
            metrics_port,
            settings,
        })
    }
}

fn parse_port(text: &str) -> Result<u16, String> {
    text.parse().map_err(|_| format!("{text:?} is not a port"))
}

fn read_identity(parser: &mut lexopt::Parser) -> Result<Identity, Box<dyn Error>> {
    Ok(Identity::from_files(parser.value()?, parser.value()?)?)
}

fn seconds(parser: &mut lexopt::Parser) -> Result<Duration, lexopt::Error> {
    parser.value()?.parse_with(|text| {
        let duration = text.parse().map(Duration::try_from_secs_f64);
        match duration {
            Ok(Ok(duration)) if !duration.is_zero() => Ok(duration),
            _ => Err("not a positive number of seconds"),
        }
    })
}
