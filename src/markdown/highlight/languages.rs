//! To add a language, add a row.

#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    None,
    /// Names stand before `:` or `=`.
    Keys,
    Tags,
    Diff,
}

pub struct Language {
    /// What may follow a code fence, with spaces between.
    pub names: &'static str,
    pub keywords: &'static str,
    pub ignores_case: bool,
    pub line_comment: &'static str,
    pub block_comment: Option<(&'static str, &'static str)>,
    /// The quotes of strings that end with their line.
    pub quotes: &'static str,
    /// The quotes of strings that may span lines.
    pub long_quotes: &'static [&'static str],
    /// A single quote holds one character at most.
    pub short_chars: bool,
    pub markup: Markup,
}

const SCRIPT: Language = Language {
    names: "",
    keywords: "",
    ignores_case: false,
    line_comment: "#",
    block_comment: None,
    quotes: "\"'",
    long_quotes: &[],
    short_chars: false,
    markup: Markup::None,
};
const C_LIKE: Language = Language { line_comment: "//", block_comment: Some(("/*", "*/")), ..SCRIPT };
const TRIPLE_QUOTES: &[&str] = &["\"\"\"", "'''"];

pub const LANGUAGES: &[Language] = &[
    Language {
        names: "python py python3",
        keywords: "False None True and as assert async await break case class continue def del elif else except finally \
            for from global if import in is lambda match nonlocal not or pass raise return self try while with yield",
        long_quotes: TRIPLE_QUOTES,
        ..SCRIPT
    },
    Language {
        names: "javascript js jsx mjs typescript ts tsx",
        keywords: "abstract as async await break case catch class const continue declare default delete do else enum \
            export extends false finally for from function if implements import in instanceof interface keyof let new \
            null of private protected public readonly return static super switch this throw true try type typeof \
            undefined var void while yield",
        long_quotes: &["`"],
        ..C_LIKE
    },
    Language {
        names: "rust rs",
        keywords: "as async await break const continue crate dyn else enum extern false fn for if impl in let loop match \
            mod move mut pub ref return self static struct super trait true type unsafe use where while",
        long_quotes: &["\""],
        short_chars: true,
        ..C_LIKE
    },
    Language {
        names: "go golang",
        keywords: "break case chan const continue default defer else fallthrough false for func go goto if import \
            interface map nil package range return select struct switch true type var",
        long_quotes: &["`"],
        ..C_LIKE
    },
    Language {
        names: "c h cpp c++ cc hpp objc cuda",
        keywords: "auto bool break case catch char class const constexpr continue default define delete do double else \
            endif enum extern false float for goto if ifdef ifndef include inline int long namespace new nullptr \
            operator override private protected public return short signed sizeof static struct switch template this \
            throw true try typedef typename union unsigned using virtual void volatile while",
        ..C_LIKE
    },
    Language {
        names: "java csharp cs c# dart groovy",
        keywords: "abstract async await bool boolean break byte case catch char class const continue default do double \
            else enum extends false final finally float for foreach if implements import in instanceof int interface \
            is long namespace new null override package private protected public readonly record return static string \
            struct super switch this throw throws true try using var virtual void while",
        long_quotes: TRIPLE_QUOTES,
        ..C_LIKE
    },
    Language {
        names: "kotlin kt swift scala",
        keywords: "as async await break case catch class companion continue data def default defer do else enum \
            extension false for fun func guard if import in init interface is let match nil null object override \
            package private protocol public return sealed self static struct suspend switch this throw throws trait \
            true try val var when while",
        long_quotes: TRIPLE_QUOTES,
        ..C_LIKE
    },
    Language {
        names: "php",
        keywords: "array as break case catch class const continue echo else elseif extends false fn for foreach function \
            if implements interface namespace new null private protected public require return static switch throw \
            true try use while",
        ..C_LIKE
    },
    Language {
        names: "ruby rb elixir ex",
        keywords: "and begin break case class def defmodule defp do else elsif end ensure false fn for if in module next \
            nil not or raise require rescue return self then true unless until when while yield",
        ..SCRIPT
    },
    Language {
        names: "r julia perl",
        keywords: "FALSE NA NULL TRUE break else elseif elsif end false for foreach function if in my next return struct \
            sub true use using while",
        ..SCRIPT
    },
    Language {
        names: "lua",
        keywords: "and break do else elseif end false for function if in local nil not or repeat return then true until while",
        line_comment: "--",
        block_comment: Some(("--[[", "]]")),
        ..SCRIPT
    },
    Language {
        names: "haskell hs elm",
        keywords: "case class data deriving do else if import in instance let module newtype of then type where",
        line_comment: "--",
        block_comment: Some(("{-", "-}")),
        short_chars: true,
        ..SCRIPT
    },
    Language {
        names: "bash sh shell zsh console powershell ps1 makefile make nginx",
        keywords: "case cd do done echo elif else esac exit export fi for foreach function if in local param return set \
            source sudo then until while",
        markup: Markup::Keys,
        ..SCRIPT
    },
    Language {
        names: "dockerfile docker",
        keywords: "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL RUN USER VOLUME WORKDIR",
        markup: Markup::Keys,
        ..SCRIPT
    },
    Language {
        names: "sql mysql postgres postgresql sqlite",
        keywords: "add all alter and as asc begin between by case commit create default delete desc distinct drop else \
            end exists foreign from group having if in index inner insert into is join key left like limit not null \
            offset on or order outer over partition primary references right select set table then union unique update \
            values view when where with",
        ignores_case: true,
        line_comment: "--",
        ..C_LIKE
    },
    Language { names: "json jsonc json5 jsonl", keywords: "false null true", markup: Markup::Keys, ..C_LIKE },
    Language {
        names: "yaml yml toml ini env properties hcl terraform graphql",
        keywords: "false null true",
        long_quotes: TRIPLE_QUOTES,
        markup: Markup::Keys,
        ..SCRIPT
    },
    Language { names: "css scss less", keywords: "important media", line_comment: "", markup: Markup::Keys, ..C_LIKE },
    Language {
        names: "html xml svg vue svelte",
        line_comment: "",
        block_comment: Some(("<!--", "-->")),
        markup: Markup::Tags,
        ..SCRIPT
    },
    Language { names: "diff patch", markup: Markup::Diff, ..SCRIPT },
];
