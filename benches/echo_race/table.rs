//! The results, as Markdown.

use std::time::Duration;

use crate::servers::Server;

const BASELINE: Server = Server::Tokio;

/// One server's turn in one round.
pub struct Sample {
    messages_per_second: f64,
    cpu_per_message: f64,
}

impl Sample {
    pub fn new(messages: usize, elapsed: Duration, cpu: Duration) -> Self {
        Self {
            messages_per_second: messages as f64 / elapsed.as_secs_f64(),
            cpu_per_message: cpu.as_secs_f64() / messages as f64,
        }
    }
}

pub fn print_head() {
    let over = format!("over {}", BASELINE.label());
    println!(
        "| connections | in flight | server | thousand messages a second | {over} | CPU a message | {over} | busy |"
    );
    println!("|---|---|---|---|---|---|---|---|");
}

pub fn print_rows(connections: usize, depth: usize, samples: &[(Server, Vec<Sample>)]) {
    let baseline = samples.iter().find(|(server, _)| *server == BASELINE);
    let (_, baseline) = baseline.expect("every server races");
    for (server, own) in samples {
        let alone = |figure: fn(&Sample) -> f64| median(own.iter().map(figure));
        let over_baseline = |figure: fn(&Sample) -> f64| {
            median(own.iter().zip(baseline).map(|(a, b)| figure(a) / figure(b)))
        };
        println!(
            "| {connections} | {depth} | {} | {:.0} | {:.2} | {:.0} ns | {:.2} | {:.0}% |",
            server.label(),
            alone(|sample| sample.messages_per_second) / 1e3,
            over_baseline(|sample| sample.messages_per_second),
            alone(|sample| sample.cpu_per_message) * 1e9,
            over_baseline(|sample| sample.cpu_per_message),
            alone(|sample| sample.cpu_per_message * sample.messages_per_second) * 100.0,
        );
    }
}

/// The number of rounds is odd, so there is one middle value.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
