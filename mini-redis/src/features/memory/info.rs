//! INFO's section on memory.

use bytesize::ByteSize;

use super::breakdown::Breakdown;
use crate::allocator;
use crate::commands::Report;
use crate::config::Directive;
use crate::server::Server;

#[cfg(target_os = "linux")]
use nix::unistd::{SysconfVar, sysconf};

pub fn info(server: &Server, report: &mut Report) {
    let memory = Breakdown::of(server);
    let percentage = |share: f64| format!("{share:.2}%");
    size(report, "used_memory", memory.used);
    if let Some((resident, (ratio, bytes))) = memory.resident.zip(memory.fragmentation()) {
        size(report, "used_memory_rss", resident);
        report.field("mem_fragmentation_ratio", format_args!("{ratio:.2}"));
        report.field("mem_fragmentation_bytes", bytes);
    }
    size(report, "used_memory_peak", memory.peak);
    report.field(
        "used_memory_peak_perc",
        percentage(memory.peak_percentage()),
    );
    report.field("used_memory_overhead", memory.overhead());
    report.field("used_memory_dataset", memory.dataset());
    report.field(
        "used_memory_dataset_perc",
        percentage(memory.dataset_percentage()),
    );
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
        size(report, "used_memory_lua", memory.scripts);
        report.field("used_memory_vm_eval", memory.scripts);
        report.field("used_memory_vm_functions", memory.functions);
        size(
            report,
            "used_memory_vm_total",
            memory.scripts + memory.functions,
        );
        let functions = server.scripting.functions();
        report.field("number_of_functions", functions.function_count());
        report.field("number_of_libraries", functions.library_count());
        report.field("number_of_cached_scripts", server.scripting.cached_count());
    }
    size(report, "maxmemory", server.config.maxmemory);
    let policy = Directive::find(b"maxmemory-policy").expect("it is declared");
    report.field("maxmemory_policy", (policy.get)(&server.config));
    report.field("mem_not_counted_for_evict", allocator::exempt());
    report.field("mem_clients_normal", memory.other_clients);
    report.field("mem_clients_slaves", memory.replicas);
    report.field("mem_replication_backlog", memory.backlog);
    report.field("mem_total_replication_buffers", memory.backlog);
    report.field("mem_cluster_links", server.cluster.link_footprint());
    report.field("mem_aof_buffer", memory.aof_buffer);
    report.field(
        "mem_overhead_db_hashtable_rehashing",
        memory.sum(|it| it.old_buckets.unwrap_or(0)),
    );
    report.field("mem_allocator", "mimalloc");
    report.field("active_defrag_running", server.memory.defrag.effort);
    report.field(
        "lazyfree_pending_objects",
        server.memory.being_freed + server.keyspace.garbage.values,
    );
    report.field("lazyfreed_objects", server.stats.lazily_freed);
}

/// In bytes, and again in the form `1.50M`.
fn size(report: &mut Report, name: &str, bytes: usize) {
    report.field(name, bytes);
    let human = ByteSize(bytes as u64).display().iec_short();
    report.field(format_args!("{name}_human"), format_args!("{human:.2}"));
}
