use crate::error::{Exit, Result};

/// Serve the agent's tools over MCP, on standard input and output
#[derive(clap::Args)]
pub struct Args {}

pub fn run() -> Result<Exit> {
    tg_agent::mcp::serve()?;
    Ok(Exit::Ok)
}
