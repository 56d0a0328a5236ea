//! The project in `tests/builds`, with each build system and each host compiler.

use std::fs;
use std::process::Command;

use crate::support::{Finish, Folder, POLYGPU, repository};

/// The C and the C++ compiler.
type Host = [&'static str; 2];

pub const HOSTS: [Host; 2] = [["gcc", "g++"], ["clang-19", "clang++-19"]];

fn project() -> Folder {
    let folder = Folder::new();
    for entry in fs::read_dir(repository("tests/builds")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.path(entry.file_name())).unwrap();
    }
    folder
}

fn tool(folder: &Folder, [c, cxx]: Host, program: &str, line: &str) -> Command {
    let mut command = folder.command(program, line);
    command.env("CC", format!("{POLYGPU} cc")).env("CXX", format!("{POLYGPU} c++"));
    command.env("POLYGPU_CC", c).env("POLYGPU_CXX", cxx).env("XDG_DATA_HOME", folder.path("data"));
    command.env_remove("MAKEFLAGS");
    command
}

#[track_caller]
fn offloads(folder: &Folder, program: &str) {
    assert_eq!(folder.program(program).succeed().stdout, "25 on 1\n", "{program}");
    let stats = folder.take_stats();
    assert_eq!([stats.offloaded("fill"), stats.offloaded("square")], [1, 1], "{program}");
}

#[test]
fn make() {
    for host in HOSTS {
        let folder = project();
        assert_eq!(tool(&folder, host, "make", "-f plain.mk").succeed().stderr, "");
        ["with_c", "with_cxx"].iter().for_each(|program| offloads(&folder, program));
        assert_eq!(folder.read("fill.d").replace("\n\n", "\n"), "fill.o: fill.c field.h\nfield.h:\n");
        tool(&folder, host, "make", "-f plain.mk --question").succeed();
    }
}

#[test]
fn cmake_links_with_the_plain_cxx_compiler() {
    for host in HOSTS {
        let folder = project();
        tool(&folder, host, "cmake", "-G Ninja -B out").env("CXX", host[1]).succeed();
        tool(&folder, host, "cmake", "--build out").succeed();
        ["out/with_c", "out/with_cxx"].iter().for_each(|program| offloads(&folder, program));
    }
}

#[test]
fn autoconf_with_libtool() {
    let folder = project();
    folder.command("autoreconf", "--install").succeed();
    for host in HOSTS {
        fs::create_dir(folder.path(host[0])).unwrap();
        tool(&folder, host, "sh", "../configure").current_dir(folder.path(host[0])).succeed();
        tool(&folder, host, "make", &format!("-C {}", host[0])).succeed();
        offloads(&folder, &format!("{}/with_c", host[0]));
    }
}

#[test]
fn meson() {
    for host in HOSTS {
        let folder = project();
        tool(&folder, host, "meson", "setup out").succeed();
        tool(&folder, host, "ninja", "-C out").succeed();
        ["out/with_c", "out/with_cxx"].iter().for_each(|program| offloads(&folder, program));
    }
}

#[test]
fn a_link_named_polygpu_cc_is_a_compiler_of_one_word() {
    let folder = Folder::with_sources();
    std::os::unix::fs::symlink(POLYGPU, folder.path("polygpu-cc")).unwrap();
    folder.program("polygpu-cc").arg("whole.c").succeed();
    assert_eq!(folder.offloads_of("a.out"), 1);
}
