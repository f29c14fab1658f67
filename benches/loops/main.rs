//! ae beside bare epoll, mio, polling, calloop and tokio, on Linux. The method and the results are
//! in docs/ae/comparison.md.
//!
//! `cargo bench -p ae-benches --bench loops -- '^dispatch'` runs one group. Each benchmark sets
//! itself up only if the filter selects it.

mod echo;
mod reactors;
mod readiness;
mod timer_churn;
mod timer_lateness;
mod wakeup;

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};

criterion_group! {
    name = loops;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .sample_size(20)
        .nresamples(10_000);
    targets = readiness::dispatch, readiness::ring, readiness::idle, echo::echo,
        timer_churn::churn, timer_lateness::lateness, wakeup::wakeup
}
criterion_main!(loops);
