//! INFO's section on memory.

use bytesize::ByteSize;

use crate::allocator;
use crate::client;
use crate::commands::Report;
use crate::config::Directive;
use crate::server::Server;

#[cfg(target_os = "linux")]
use nix::unistd::{SysconfVar, sysconf};

pub fn info(server: &Server, report: &mut Report) {
    let (used, resident) = (allocator::used(), allocator::resident());
    size(report, "used_memory", used);
    if let Some(resident) = resident {
        size(report, "used_memory_rss", resident);
        let ratio = resident as f64 / used as f64;
        report.field("mem_fragmentation_ratio", format_args!("{ratio:.2}"));
        report.field("mem_fragmentation_bytes", resident as i64 - used as i64);
    }
    let peak = server.memory.peak().max(used);
    size(report, "used_memory_peak", peak);
    let percent = 100.0 * used as f64 / peak as f64;
    report.field("used_memory_peak_perc", format_args!("{percent:.2}%"));
    #[cfg(target_os = "linux")]
    if let Ok(Some(pages)) = sysconf(SysconfVar::_PHYS_PAGES)
        && let Ok(Some(page)) = sysconf(SysconfVar::PAGE_SIZE)
    {
        size(
            report,
            "total_system_memory",
            (pages as usize).saturating_mul(page as usize),
        );
    }
    report.field("used_memory_startup", server.memory.at_start);
    #[cfg(feature = "scripts")]
    {
        size(report, "used_memory_lua", server.scripting.used_memory());
        report.field("number_of_cached_scripts", server.scripting.cached_count());
    }
    size(report, "maxmemory", server.config.maxmemory);
    let policy = Directive::find(b"maxmemory-policy").expect("it is declared");
    report.field("maxmemory_policy", (policy.get)(&server.config));
    report.field("mem_not_counted_for_evict", allocator::exempt());
    let buffers = client::buffers(server).map(|(input, output)| input + output);
    report.field("mem_clients_normal", buffers.sum::<usize>());
    report.field(
        "mem_total_replication_buffers",
        server.replication.backlog_footprint(),
    );
    report.field("mem_allocator", "mimalloc");
}

/// In bytes, and again in the form `1.50M`.
fn size(report: &mut Report, name: &str, bytes: usize) {
    report.field(name, bytes);
    let human = ByteSize(bytes as u64).display().iec_short();
    report.field(format_args!("{name}_human"), format_args!("{human:.2}"));
}
