//! Running commands. A byte chooses the packing thresholds and the last check, and the rest is steps by
//! four clients. Every reply must be well formed, and the log or a snapshot must load as the data at the end.

use arbitrary::{Result, Unstructured};

use crate::generator::{self, Command, Generator};
use crate::server::{self, Folder, Server};
use crate::{Client, encode};

const CLIENTS: usize = 4;
/// Repeated edits, appends and unions can double a value at each step.
const MOST_STEPS: usize = 300;

pub fn run(input: &[u8]) {
    let Some((&thresholds, steps)) = input.split_first() else {
        return;
    };
    let folder = Folder::with_log(b"");
    let server = folder.start(server::config(thresholds)).unwrap();
    let mut clients = [(); CLIENTS].map(|()| server.client());
    let (mut input, mut generator) = (Unstructured::new(steps), Generator::new());
    for _ in 0..MOST_STEPS {
        if input.is_empty() || step(&server, &mut clients, &mut generator, &mut input).is_err() {
            break;
        }
    }
    clients.iter_mut().for_each(Client::drain);
    drop(clients);
    // Each check starts another server, which takes as long as all of the commands.
    match thresholds / 3 % 3 {
        0 => server.check_log(&folder),
        1 => server.check_snapshot(),
        _ => {}
    }
}

fn step(
    server: &Server,
    clients: &mut [Client],
    generator: &mut Generator,
    input: &mut Unstructured<'_>,
) -> Result<()> {
    let choice = usize::from(input.arbitrary::<u8>()?);
    let (index, action) = (choice % CLIENTS, choice / CLIENTS);
    let client = &mut clients[index];
    if action == 0 || client.is_closed() {
        *client = server.client();
    }
    match action {
        1 => server.inner().tend_keys(),
        2 => server.inner().evict(),
        _ => {}
    }
    let command = match action {
        0..3 => None,
        3..6 => Some(generator::library_call(input)?),
        _ => generator.command(input)?,
    };
    if let Some(command) = command {
        show(index, &command);
        client.send_raw(&encode(command));
    }
    // Otherwise the next command joins it in a pipeline.
    if action % 4 == 0 {
        client.drain();
    }
    Ok(())
}

/// Prints the commands when an input is run outside the fuzzer.
pub(super) fn show(client: usize, command: &Command) {
    if !cfg!(fuzzing) {
        let quote = |word: &Vec<u8>| format!("\"{}\"", word.escape_ascii());
        let words = Vec::from_iter(command.iter().map(quote));
        println!("{client}: {}", words.join(" "));
    }
}
