//! LATENCY GRAPH: a column for each delay, with its age written downwards beneath it.

use super::latency::Series;

const WIDTH: usize = 80;
const HEIGHT: u64 = 4;

/// `now` is in Unix seconds.
pub fn draw(event: &str, series: &Series, now: i64) -> String {
    let samples = Vec::from_iter(series.samples.iter().copied());
    let delays = samples.iter().map(|&(_, milliseconds)| milliseconds);
    let (low, high) = (delays.clone().min().unwrap_or(0), delays.max().unwrap_or(0));
    let mut lines = vec![
        format!(
            "{event} - high {high} ms, low {low} ms (all time high {} ms)",
            series.longest
        ),
        "-".repeat(WIDTH),
    ];
    for band in samples.chunks(WIDTH) {
        let top = |delay: u64| (delay - low) * (HEIGHT - 1) / (high - low).max(1);
        for row in (0..HEIGHT).rev() {
            let mark = |&(_, delay): &(i64, u64)| match top(delay) {
                top if top > row => '|',
                top if top == row => '#',
                _ => ' ',
            };
            lines.push(band.iter().map(mark).collect());
        }
        lines.push(String::new());
        let ages = Vec::from_iter(band.iter().map(|&(second, _)| age(now - second)));
        for row in 0..ages.iter().map(String::len).max().unwrap_or(0) {
            lines.push(
                ages.iter()
                    .map(|age| age.chars().nth(row).unwrap_or(' '))
                    .collect(),
            );
        }
    }
    lines.join("\n") + "\n"
}

fn age(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_run_from_the_lowest_delay_to_the_highest() {
        let series = Series {
            samples: [(0, 10), (3_900, 40), (3_988, 20)].into(),
            longest: 99,
        };
        let text = draw("fork", &series, 4_000);
        let lines = Vec::from_iter(text.lines());
        assert_eq!(
            lines[0],
            "fork - high 40 ms, low 10 ms (all time high 99 ms)"
        );
        assert_eq!(
            lines[2..],
            [" # ", " | ", " |#", "#||", "", "111", "hm2", "  s"]
        );
    }
}
