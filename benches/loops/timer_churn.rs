//! Cancelling a random one of many timers and creating another, as idle timeouts do. mio, polling
//! and epoll have no timers.

use std::hint::black_box;
use std::task::{Context, Waker};
use std::time::Duration;

use criterion::{BenchmarkId, Criterion};
use fastrand::Rng;

/// Replaces the timer at an index with one that has the given delay.
type Replace = Box<dyn FnMut(usize, Duration)>;
type SetUp = fn(&[Duration]) -> Replace;

pub fn churn(criterion: &mut Criterion) {
    // calloop searches a list for each new timer, so a million would take minutes to set up.
    let loops: [(&str, SetUp, usize); 3] = [
        ("ae", on_ae, 1_000_000),
        ("tokio", on_tokio, 1_000_000),
        ("calloop", on_calloop, 100_000),
    ];
    // Without `--bench`, cargo is running each benchmark once as a test.
    let is_test = std::env::args().all(|argument| argument != "--bench");
    let counts = [1_000, 10_000, 100_000, 1_000_000];

    let mut group = criterion.benchmark_group("churn");
    for count in counts
        .into_iter()
        .take(if is_test { 1 } else { counts.len() })
    {
        for (name, set_up, _) in loops.into_iter().filter(|&(.., most)| count <= most) {
            let (mut random, mut replace) = (Rng::with_seed(1), None);
            group.bench_function(BenchmarkId::new(name, count), |bencher| {
                let replace = replace.get_or_insert_with(|| {
                    set_up(&(0..count).map(|_| delay(&mut random)).collect::<Vec<_>>())
                });
                bencher.iter(|| replace(random.usize(..count), delay(&mut random)));
            });
        }
    }
}

fn delay(random: &mut Rng) -> Duration {
    Duration::from_millis(random.u64(60_000..120_000))
}

/// Each callback captures two words, as one that names a connection would.
fn on_ae(delays: &[Duration]) -> Replace {
    fn create(el: &mut ae::EventLoop<()>, delay: Duration) -> ae::TimerId {
        el.create_time_event(delay, move |_, _, _| ae::Next::After(black_box(delay)))
    }
    let mut el = ae::EventLoop::new().unwrap();
    let mut timers: Vec<_> = delays.iter().map(|&delay| create(&mut el, delay)).collect();
    Box::new(move |index, delay| {
        assert!(el.delete_time_event(timers[index]));
        timers[index] = create(&mut el, delay);
    })
}

/// Each sleep is replaced in place, as within a task, so it costs no allocation. The poll is what
/// registers it.
fn on_tokio(delays: &[Duration]) -> Replace {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    // Leaked, so that it can be entered once and not for each timer.
    let entered = Box::leak(Box::new(runtime.unwrap())).enter();
    let mut timers: Vec<_> = delays
        .iter()
        .map(|&delay| Box::pin(tokio::time::sleep(delay)))
        .collect();
    let mut context = Context::from_waker(Waker::noop());
    for timer in &mut timers {
        assert!(timer.as_mut().poll(&mut context).is_pending());
    }
    Box::new(move |index, delay| {
        let _still = &entered;
        timers[index].set(tokio::time::sleep(delay));
        assert!(timers[index].as_mut().poll(&mut context).is_pending());
    })
}

fn on_calloop(delays: &[Duration]) -> Replace {
    use calloop::timer::{TimeoutAction, Timer};

    fn create(el: &calloop::EventLoop<()>, delay: Duration) -> calloop::RegistrationToken {
        let again = move |_, _: &mut _, _: &mut _| TimeoutAction::ToDuration(black_box(delay));
        el.handle()
            .insert_source(Timer::from_duration(delay), again)
            .unwrap()
    }
    let el = calloop::EventLoop::try_new().unwrap();
    let mut timers: Vec<_> = delays.iter().map(|&delay| create(&el, delay)).collect();
    Box::new(move |index, delay| {
        el.handle().remove(timers[index]);
        timers[index] = create(&el, delay);
    })
}
