//! Aider's chat history: `#### ` marks the user, `> ` the tool, and the rest is the agent.

use std::io::{self, BufRead};

use bstr::ByteSlice;

use super::out::Out;
use super::text::{self, Fence, Speaker, Turn};

const SESSION: &str = "# aider chat started at";
/// How much of a reply's code is kept to tell which symbols it edits.
const MAX_CODE: usize = 1 << 20;

pub fn is_history(head: &[u8]) -> bool {
    ByteSlice::lines(head).any(|line| line.starts_with_str(SESSION) || line.starts_with(b"> Applied edit to "))
}

pub fn read(input: &mut dyn BufRead, out: &mut Out<'_>) -> io::Result<()> {
    let (mut turn, mut fence) = (Turn::default(), Fence::default());
    let mut code = String::new();
    // An edit block need not be fenced.
    let mut in_block = false;
    text::lines(input, out, &mut |line, out| {
        // A reply that was cut short leaves its fence open.
        if [SESSION, "> Tokens: ", "> Applied edit to "].iter().any(|start| line.starts_with(start)) {
            (fence, in_block) = Default::default();
        }
        in_block |= line.starts_with("<<<<<<< ");
        if fence.holds(line) || in_block {
            in_block &= !line.starts_with(">>>>>>> ");
            if code.len() < MAX_CODE {
                code.extend([line, "\n"]);
            }
            turn.push(Speaker::Agent, "", out);
        } else if let Some(request) = line.strip_prefix("#### ") {
            code.clear();
            let is_setup = request.starts_with('/')
                && !["/ask ", "/code ", "/architect "].iter().any(|chat| request.starts_with(chat));
            turn.push(if is_setup { Speaker::Tool } else { Speaker::User }, request, out);
        } else if line.starts_with('>') || line.starts_with(SESSION) {
            turn.push(Speaker::Tool, "", out);
            if let Some(path) = line.strip_prefix("> Applied edit to ") {
                out.edit(path.trim(), &code);
            } else if let Some(command) = line.strip_prefix("> Running ") {
                out.command("", command);
            } else {
                out.output("", line.trim_start_matches(['>', ' ']), None);
            }
        } else {
            turn.push(Speaker::Agent, line, out);
        }
    })?;
    turn.flush(out);
    Ok(())
}
