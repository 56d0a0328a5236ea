//! A C compiler's command line, sorted by the step that each argument is for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Options whose value may be the next word.
const WITH_VALUE: &str = "-o -x -I -D -U -L -l -A -B -F -T -e -u -z -MF -MT -MQ -MJ -include -imacros -isystem -iquote \
    -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib -imultiarch -include-pch -ivfsoverlay \
    -Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm -Tbss -Tdata -Ttext -specs -wrapper -aux-info -dumpbase \
    -dumpbase-ext -dumpdir -target -arch -gcc-toolchain -resource-dir -rpath --param --sysroot --specs --output \
    --language --include --imacros --include-directory --define-macro --undefine-macro --library-directory --entry \
    --for-linker --config --serialize-diagnostics \
    --offload-arch --disable-pass --print-after --tile --emit --target";

const FOR_LINKER: &str = "-L* -T* -Xlinker -e -u -z -s -r -rpath -shared* -static* -pie -no-pie -rdynamic -fuse-ld=* \
    -nostdlib -nodefaultlibs -nostartfiles -nolibc --entry* --for-linker* --library-directory*";

const WITHOUT_CODE: &str = "-E -M -MM -fsyntax-only -### -print-* --print-* -dumpversion -dumpfullversion -dumpmachine \
    -dumpspecs --version --help* --target-help --preprocess --dependencies --user-dependencies --analyze \
    -Wl,--version -Wl,--help";

const FOR_DEPENDENCIES: &str = "-M* -Wp,-M* --write-dependencies --write-user-dependencies";

/// Whether `flag` is in a list of names. One that ends in `*` is a prefix.
pub fn is_listed(flag: &str, list: &str) -> bool {
    list.split(' ').any(|name| name.strip_suffix('*').map_or(flag == name, |prefix| flag.starts_with(prefix)))
}

/// Where the compiler stops, earliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// It makes no code: it preprocesses, checks syntax, answers a question, or finds a value missing.
    NoCode,
    Assembly,
    Object,
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    C,
    PreprocessedC,
    /// C++ and Objective-C, whose OpenMP constructs cannot be compiled.
    Cxx,
    Loop,
    Header,
    /// Objects, libraries and other languages.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input(Source),
    Output,
    /// `-x`
    Language,
    Stop(Step),
    Dependencies,
    /// Asks for more diagnostics than the default, or makes them errors.
    Warnings,
    /// `-l` and `-Wl,`: enough for a link with no file named.
    LinkerInput,
    Linker,
    /// Changes only how `-E` prints.
    PreprocessorStyle,
    Other,
}

/// A file, or an option with its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub words: Vec<OsString>,
    pub role: Role,
    /// The `-x` in force.
    pub language: OsString,
}

impl Argument {
    /// An input with the language that its name implies.
    pub fn input(path: &Path) -> Argument {
        let language = OsString::from("none");
        Argument { words: vec![path.into()], role: Role::Input(source(path, &language)), language }
    }

    /// An input, for a command line that has no other.
    pub fn words_on_its_own(&self) -> Vec<OsString> {
        let language = if self.language == "none" { Vec::new() } else { vec!["-x".into(), self.language.clone()] };
        [language, self.words.clone()].concat()
    }

    /// The first word. Bytes that are not UTF-8 are replaced, so this is only for matching.
    pub fn flag(&self) -> std::borrow::Cow<'_, str> {
        self.words[0].to_string_lossy()
    }

    /// The file of an input.
    pub fn path(&self) -> &Path {
        Path::new(&self.words[0])
    }

    /// An input's name without its folder, and with another extension.
    pub fn renamed(&self, extension: &str) -> PathBuf {
        Path::new(self.path().file_name().unwrap_or_default()).with_extension(extension)
    }

    /// The value of an option with a one-letter name or a long one.
    fn value(&self) -> &OsStr {
        if let Some(value) = self.words.get(1) {
            return value;
        }
        let joined = self.words[0].as_bytes();
        let equals = joined.iter().position(|&byte| byte == b'=').filter(|_| joined.starts_with(b"--"));
        OsStr::from_bytes(&joined[equals.map_or(2, |at| at + 1)..])
    }
}

#[derive(Clone, Debug, Default)]
pub struct Arguments(pub Vec<Argument>);

impl Arguments {
    /// Response files must have been expanded.
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Arguments {
        let (mut words, mut arguments) = (words.into_iter(), Vec::new());
        let mut language = OsString::from("none");
        while let Some(word) = words.next() {
            let flag = word.to_string_lossy().into_owned();
            let is_input = flag == "-" || !flag.starts_with('-');
            let role = if is_input { Role::Input(source(Path::new(&word), &language)) } else { role(&flag) };
            let mut argument = Argument { words: vec![word], role, language: language.clone() };
            if is_listed(&flag, WITH_VALUE) {
                match words.next() {
                    Some(value) => argument.words.push(value),
                    None => argument.role = Role::Stop(Step::NoCode),
                }
            }
            if argument.role == Role::Language {
                language = argument.value().to_owned();
            }
            arguments.push(argument);
        }
        Arguments(arguments)
    }

    pub fn words(&self) -> Vec<OsString> {
        self.words_where(|_| true)
    }

    pub fn words_where(&self, wanted: impl Fn(&Argument) -> bool) -> Vec<OsString> {
        self.0.iter().filter(|argument| wanted(argument)).flat_map(|argument| argument.words.clone()).collect()
    }

    /// The options, without the values that are words of their own.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter(|argument| !matches!(argument.role, Role::Input(_))).map(|option| option.flag().into())
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Argument> {
        self.0.iter().filter(|argument| matches!(argument.role, Role::Input(_)))
    }

    pub fn has(&self, role: Role) -> bool {
        self.0.iter().any(|argument| argument.role == role)
    }

    pub fn output(&self) -> Option<&Path> {
        self.0.iter().rfind(|argument| argument.role == Role::Output).map(|argument| Path::new(argument.value()))
    }

    /// The file that the command makes of `source`.
    pub fn output_of(&self, source: &Argument) -> PathBuf {
        self.output().map(Path::to_owned).unwrap_or_else(|| match self.last_step() {
            Step::Assembly => source.renamed("s"),
            Step::Object => source.renamed("o"),
            Step::Link | Step::NoCode => "a.out".into(),
        })
    }

    pub fn last_step(&self) -> Step {
        let has_input = self.has(Role::LinkerInput) || self.inputs().any(|it| it.role != Role::Input(Source::Header));
        let stop = [Step::NoCode, Step::Assembly, Step::Object].into_iter().find(|&step| self.has(Role::Stop(step)));
        if has_input { stop.unwrap_or(Step::Link) } else { Step::NoCode }
    }

    /// As a C++ driver takes them: `.c` and `.i` files are C++ too.
    pub fn for_cxx_driver(mut self) -> Arguments {
        for argument in &mut self.0 {
            if matches!(argument.role, Role::Input(Source::C | Source::PreprocessedC)) && argument.language == "none" {
                argument.role = Role::Input(Source::Cxx);
            }
        }
        self
    }

    pub fn with(mut self, flag: &str) -> Arguments {
        self.0.extend(Arguments::parse([flag.into()]).0);
        self
    }

    pub fn uses_openmp(&self) -> bool {
        let last = self.flags().filter(|flag| is_listed(flag, "-fopenmp -fopenmp=* -fno-openmp")).last();
        last.is_some_and(|flag| flag != "-fno-openmp")
    }

    pub fn asks_for_warnings(&self) -> bool {
        self.has(Role::Warnings) && !self.flags().any(|flag| flag == "-w")
    }
}

fn source(path: &Path, language: &OsStr) -> Source {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    match (&*language.to_string_lossy(), &*extension) {
        ("c", _) | ("none", "c") => Source::C,
        ("cpp-output", _) | ("none", "i") => Source::PreprocessedC,
        ("none", extension) if is_listed(extension, "cc cp cxx cpp CPP c++ C ii m mm M mi mii") => Source::Cxx,
        ("none", "loop") => Source::Loop,
        ("none", extension) if is_listed(extension, "h H hh hp hpp HPP hxx h++ tcc") => Source::Header,
        (language, _) if language.ends_with("-header") => Source::Header,
        (language, _) if is_listed(language, "c++* objective-c* objc*") => Source::Cxx,
        _ => Source::Other,
    }
}

fn role(flag: &str) -> Role {
    let roles = [
        ("-o* --output --output=*", Role::Output),
        ("-x* --language --language=*", Role::Language),
        (WITHOUT_CODE, Role::Stop(Step::NoCode)),
        ("-S --assemble", Role::Stop(Step::Assembly)),
        ("-c --compile", Role::Stop(Step::Object)),
        (FOR_DEPENDENCIES, Role::Dependencies),
        ("-l* -Wl,*", Role::LinkerInput),
        (FOR_LINKER, Role::Linker),
        ("-P -C -CC -dD -dM -dN -dI -dU -fdirectives-only -fpch-preprocess -fdebug-cpp", Role::PreprocessorStyle),
        ("-Wa,* -Wp,* -Wno-*", Role::Other),
        ("-W* -pedantic* --pedantic* --all-warnings --extra-warnings --warn-* -fanalyzer", Role::Warnings),
    ];
    roles.into_iter().find(|(list, _)| is_listed(flag, list)).map_or(Role::Other, |(_, role)| role)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(line.split(' ').map(OsString::from))
    }

    #[test]
    fn values_are_not_inputs() {
        let arguments = parse("-include a.c -MF b.c -Xlinker -E c.c -x c d.txt -xnone e.loop f.o -o g.c");
        let inputs: Vec<_> = arguments.inputs().map(|input| (input.flag().into_owned(), input.role)).collect();
        let expected = [("c.c", Source::C), ("d.txt", Source::C), ("e.loop", Source::Loop), ("f.o", Source::Other)];
        assert_eq!(inputs, expected.map(|(name, source)| (name.to_owned(), Role::Input(source))));
        assert_eq!((arguments.output(), arguments.last_step()), (Some(Path::new("g.c")), Step::Link));
    }

    #[test]
    fn the_earliest_stop_wins() {
        for (line, step) in [
            ("-c -S a.c", Step::Assembly),
            ("-c -MM a.c", Step::NoCode),
            ("-c -MMD a.c", Step::Object),
            ("a.c -o", Step::NoCode),
            ("-v", Step::NoCode),
            ("a.h", Step::NoCode),
            ("-lmain", Step::Link),
        ] {
            assert_eq!(parse(line).last_step(), step, "{line}");
        }
    }

    #[test]
    fn only_some_w_flags_ask_for_warnings() {
        for (line, asks) in [("-Wall", true), ("-pedantic", true), ("-Wall -w", false), ("-Wl,-s -Wno-all", false)] {
            assert_eq!(parse(line).asks_for_warnings(), asks, "{line}");
        }
    }
}
