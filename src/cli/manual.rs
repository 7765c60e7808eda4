//! Shell completions and the man page, both generated from the command line's own definition.

use std::io;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use serde_json::json;
use tg_base::Context;

use super::output::{self, Format};
use super::{Cli, EXIT_CODES};
use crate::error::{Exit, Result};

/// Print the completion script for a shell
#[derive(clap::Args)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

/// Print the man page
#[derive(clap::Args)]
pub struct Page;

impl Completions {
    pub fn run(self, format: Format) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
        // clap_complete spells the hyphen in our name in two ways, so bash would complete nothing after a command.
        print(&String::from_utf8_lossy(&script).replace("tracer__subcmd__guard", "tracer__guard"), format)
    }
}

pub fn man(format: Format) -> Result<Exit> {
    print(&page(&Cli::command()).cannot("render the man page")?, format)
}

fn print(text: &str, format: Format) -> Result<Exit> {
    if format == Format::Json { format.print(json!({"text": text}), &[]) } else { output::document(text) }
        .map(|()| Exit::Ok)
}

/// One page for all commands, so that there is one file to install.
fn page(root: &Command) -> io::Result<String> {
    let man = Man::new(root.clone());
    let mut head = Vec::new();
    man.render_title(&mut head)?;
    man.render_name_section(&mut head)?;
    man.render_synopsis_section(&mut head)?;
    man.render_options_section(&mut head)?;
    let mut page = String::from_utf8_lossy(&head).into_owned() + ".SH COMMANDS\n";
    describe_commands(root, root.get_name(), &mut page)?;
    Ok(page + &Roff::new().control("SH", ["EXIT STATUS"]).text([roman(EXIT_CODES)]).to_roff())
}

fn describe_commands(parent: &Command, parent_name: &str, page: &mut String) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{parent_name} {}", command.get_name());
        let mut alone = command.clone().bin_name(&name).disable_help_flag(true);
        let usage = alone.render_usage().to_string();
        let man = Man::new(alone);
        let mut sections = Vec::new();
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        page.push_str(&Roff::new().control("SS", [name.as_str()]).text([roman(usage)]).to_roff());
        // What would be the sections of a page of its own are paragraphs here.
        for line in String::from_utf8_lossy(&sections).lines() {
            page.push_str(if line.starts_with(".SH") { ".PP" } else { line });
            page.push('\n');
        }
        describe_commands(command, &name, page)?;
    }
    Ok(())
}
