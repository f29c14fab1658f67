//! LCS: the longest common subsequence of two strings.

use super::strings::bytes_of;
use crate::commands::description::Categories;
use crate::commands::keys::Keys::Two;
use crate::commands::keys::{ACCESS, RO};
use crate::commands::row::{READONLY, Row, data, family};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::store::Kind;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("string", Categories::STRING, [
        data("lcs", -3, READONLY, lcs).keys(Two(1), RO | ACCESS)
            .syntax("key1:key key2:key [LEN] [IDX] [MINMATCHLEN min-match-len:int] [WITHMATCHLEN]")
            .doc("Finds the longest common subsequence of two strings."),
    ])
}

/// Bytes that both strings have next to each other.
struct Run {
    starts: [usize; 2],
    len: usize,
}

fn lcs(ctx: &mut Context<'_>) -> Outcome {
    let keys = [ctx.key(1), ctx.key(2)];
    if keys.map(|key| ctx.db.read(key, Kind::String).is_err()) != [false; 2] {
        return Err(Error::new(
            "ERR The specified keys must contain string values",
        ));
    }
    let (mut wants_len, mut wants_runs, mut with_lengths, mut shortest) = (false, false, false, 0);
    let mut words = ctx.args.from(3).iter();
    while let Some(word) = words.next() {
        match &*parse::keyword(word) {
            b"LEN" => wants_len = true,
            b"IDX" => wants_runs = true,
            b"WITHMATCHLEN" => with_lengths = true,
            b"MINMATCHLEN" => shortest = parse::integer(parse::value(&mut words)?)?.max(0) as usize,
            _ => return Err(Error::SYNTAX),
        }
    }
    if wants_len && wants_runs {
        return Err(Error::new(
            "ERR If you want both the length and indexes, please just use IDX.",
        ));
    }
    let [first, second] = keys.map(|key| bytes_of(ctx.db.peek(key)));
    let cells = (first.len() + 1).saturating_mul(second.len() + 1);
    if cells > ctx.config.proto_max_bulk_len / size_of::<u32>() {
        return Err(Error::new(
            "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ));
    }

    let mut runs = common_runs(first, second);
    let len = runs.iter().map(|run| run.len).sum();
    if wants_len {
        ctx.reply.count(len);
    } else if wants_runs {
        runs.retain(|run| run.len >= shortest);
        reply_with_runs(ctx.reply, &runs, len, with_lengths);
    } else {
        let parts = runs
            .iter()
            .rev()
            .map(|run| &first[run.starts[0]..][..run.len]);
        ctx.reply.bulk(parts.collect::<Vec<_>>().concat());
    }
    Ok(())
}

/// The subsequence, from its last run to its first.
fn common_runs(first: &[u8], second: &[u8]) -> Vec<Run> {
    // The cell (i, j) has the answer's length for the first i and j bytes.
    let cell = |i: usize, j: usize| i * (second.len() + 1) + j;
    let mut lengths = vec![0u32; cell(first.len() + 1, 0)];
    for (i, left) in first.iter().enumerate() {
        for (j, right) in second.iter().enumerate() {
            lengths[cell(i + 1, j + 1)] = if left == right {
                lengths[cell(i, j)] + 1
            } else {
                lengths[cell(i, j + 1)].max(lengths[cell(i + 1, j)])
            };
        }
    }
    let mut runs = Vec::new();
    let (mut i, mut j) = (first.len(), second.len());
    while i > 0 && j > 0 {
        let backwards = first[..i].iter().rev().zip(second[..j].iter().rev());
        let len = backwards.take_while(|(left, right)| left == right).count();
        if len > 0 {
            (i, j) = (i - len, j - len);
            runs.push(Run {
                starts: [i, j],
                len,
            });
        } else if lengths[cell(i - 1, j)] > lengths[cell(i, j - 1)] {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    runs
}

fn reply_with_runs(reply: &mut Reply, runs: &[Run], len: usize, with_lengths: bool) {
    reply.map(2);
    reply.bulk("matches");
    reply.array(runs.len());
    for run in runs {
        reply.array(2 + usize::from(with_lengths));
        for start in run.starts {
            reply.array(2);
            reply.count(start);
            reply.count(start + run.len - 1);
        }
        if with_lengths {
            reply.count(run.len);
        }
    }
    reply.bulk("len");
    reply.count(len);
}
