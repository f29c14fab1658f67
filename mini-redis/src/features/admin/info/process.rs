//! The sections on the process itself.

use std::env;

use ae::net::Address;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeVal;

use crate::commands::Report;
use crate::features::shutdown;
use crate::resp::REDIS_VERSION;
use crate::server::{Server, Service};

pub fn server(server: &Server, report: &mut Report) {
    let uptime = server.started_at.elapsed().as_secs();
    report.field("redis_version", REDIS_VERSION);
    report.field("mini_redis_version", env!("CARGO_PKG_VERSION"));
    report.field("redis_mode", server.config.mode());
    report.field(
        "os",
        format_args!("{} {}", env::consts::OS, env::consts::ARCH),
    );
    report.field("arch_bits", usize::BITS);
    report.field("multiplexing_api", server.config.backend);
    report.field(
        "io_batching",
        u8::from(server.connections.main.is_batching()),
    );
    report.field("process_id", std::process::id());
    report.field(
        "process_supervised",
        server.config.supervised.in_effect().name(),
    );
    report.field("run_id", &server.run_id);
    report.field("tcp_port", server.config.port);
    report.field("server_time_usec", server.now() * 1000);
    report.field("uptime_in_seconds", uptime);
    report.field("uptime_in_days", uptime / (24 * 60 * 60));
    report.field("hz", server.config.hz);
    report.field("configured_hz", server.config.hz);
    report.field("lru_clock", server.now() / 1000 % (1 << 24));
    report.field(
        "executable",
        env::current_exe().unwrap_or_default().display(),
    );
    let file = server.config.source.file.clone().unwrap_or_default();
    report.field("config_file", file.display());
    report.field("io_threads_active", u8::from(server.config.io_threads > 1));
    shutdown::info(server, report);
    listeners(server, report);
}

/// A line for each kind of listener. The numbers are Redis's.
fn listeners(server: &Server, report: &mut Report) {
    let mut lines: [(&str, String, Option<u16>); 3] =
        ["tcp", "unix", "tls"].map(|name| (name, String::new(), None));
    for (endpoint, _) in server
        .listeners
        .iter()
        .filter(|(it, _)| it.service != Service::Bus)
    {
        let (number, bind, port) = match &endpoint.address {
            Address::Tcp(address) => (
                if endpoint.service == Service::Tls {
                    2
                } else {
                    0
                },
                address.ip().to_string(),
                Some(address.port()),
            ),
            path => (1, path.to_string(), None),
        };
        lines[number].1 += &format!(",bind={bind}");
        lines[number].2 = port;
    }
    for (number, (name, binds, port)) in lines.iter().enumerate() {
        if !binds.is_empty() {
            let port = port.map(|port| format!(",port={port}")).unwrap_or_default();
            report.field(
                format_args!("listener{number}"),
                format_args!("name={name}{binds}{port}"),
            );
        }
    }
}

pub fn cpu(_: &Server, report: &mut Report) {
    let seconds = |time: TimeVal| format!("{}.{:06}", time.tv_sec(), time.tv_usec());
    for (who, suffix) in [
        (UsageWho::RUSAGE_SELF, ""),
        (UsageWho::RUSAGE_CHILDREN, "_children"),
        #[cfg(target_os = "linux")]
        (UsageWho::RUSAGE_THREAD, "_main_thread"),
    ] {
        if let Ok(usage) = getrusage(who) {
            report.field(
                format_args!("used_cpu_sys{suffix}"),
                seconds(usage.system_time()),
            );
            report.field(
                format_args!("used_cpu_user{suffix}"),
                seconds(usage.user_time()),
            );
        }
    }
}

pub fn cluster(server: &Server, report: &mut Report) {
    report.field("cluster_enabled", u8::from(server.config.cluster_enabled));
}
