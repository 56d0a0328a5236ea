//! Runs the shell examples of README.md and docs/, as `tests/README.md` describes. Their Rust examples are doctests.

#[allow(dead_code, reason = "each test program uses a part of it")]
mod support;

use std::path::{Path, PathBuf};
use std::{env, fs};

use libtest_mimic::{Arguments, Trial};
use support::{Finish, Folder, POLYGPU, repository};

/// The folders of the repository that examples may read.
const INPUTS: [&str; 3] = ["examples", "benches", "tests"];

struct Block<'a> {
    /// What follows the opening fence.
    kind: &'a str,
    text: String,
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let (mut lines, mut blocks) = (page.lines(), Vec::new());
    while let Some(line) = lines.next() {
        let Some((indent, kind)) = line.split_once("```").filter(|(indent, _)| indent.trim().is_empty()) else {
            continue;
        };
        let inside = lines.by_ref().take_while(|line| line.trim() != "```");
        let text = inside.map(|line| line.strip_prefix(indent).unwrap_or(line).to_owned() + "\n").collect();
        blocks.push(Block { kind, text });
    }
    blocks
}

/// The name in a first line such as `// prog.c` or `# Makefile`.
fn file_name(text: &str) -> Option<&str> {
    let comment = text.lines().next()?;
    comment.strip_prefix("// ").or(comment.strip_prefix("# ")).filter(|name| !name.contains([' ', '/']))
}

fn run_page(name: &str) {
    let (page, folder) = (fs::read_to_string(repository(name)).unwrap(), Folder::new());
    for input in INPUTS {
        folder.command("cp", "-R").arg(repository(input)).arg(".").succeed();
    }
    let own = Path::new(POLYGPU).parent().map(PathBuf::from).into_iter();
    let tools = own.chain(env::var_os("POLYGPU_CUDA_BIN").map(PathBuf::from));
    let path = env::join_paths(tools.chain(env::split_paths(&env::var_os("PATH").unwrap_or_default()))).unwrap();
    for Block { kind, text } in blocks(&page) {
        match kind {
            "" | "bash" | "shell" | "console" => {
                panic!("a block must be `sh`, `sh no_run`, `text` or a source:\n{text}")
            }
            "sh" => {
                let mut shell = folder.command("bash", "-e -o pipefail -c");
                shell.arg(&text).env("PATH", &path).env_remove("POLYGPU_OFFLOAD").env_remove("POLYGPU_STATS").succeed();
            }
            "rust" => {
                let doctests = include_str!("../src/lib.rs");
                assert!(doctests.contains(&format!("\"../../{name}\"")), "polygpu/src/lib.rs must include this page");
            }
            "sh no_run" | "text" => {}
            _ => file_name(&text).into_iter().for_each(|name| fs::write(folder.path(name), &text).unwrap()),
        }
    }
}

fn main() {
    let docs = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let pages = docs.map(|name| format!("docs/{}", name.display())).filter(|name| name.ends_with(".md"));
    let trial = |name: String| {
        Trial::test(name.clone(), move || {
            run_page(&name);
            Ok(())
        })
    };
    libtest_mimic::run(&Arguments::from_args(), pages.chain(["README.md".into()]).map(trial).collect()).exit();
}
