//! Reading the small text files that users keep, and writing files safely.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

const MAX_TEXT_BYTES: u64 = 64 << 20;

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// How messages name `path`.
pub(crate) fn display_name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

pub(crate) fn unreadable(path: &Path, error: &std::io::Error) -> Error {
    Error::new(format!("cannot read it: {error}"), "check the path and its permissions")
        .in_file(display_name(path))
}

/// Opens a file, or standard input for `-`.
pub(crate) fn open(path: &Path) -> Result<Box<dyn Read>> {
    if is_stdin(path) {
        return Ok(Box::new(std::io::stdin()));
    }
    Ok(Box::new(std::fs::File::open(path).map_err(|error| unreadable(path, &error))?))
}

/// Reads UTF-8, or UTF-16 with a byte-order mark, as [`tidied`] text.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(open(path)?)
        .take(MAX_TEXT_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(path, &error))?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(Error::new("it is larger than 64 MiB", "check that this is the right file")
            .in_file(display_name(path)));
    }
    // A comment saved in a Windows code page must not make the whole file unreadable.
    Ok(tidied(&String::from_utf8_lossy(&bytes)))
}

/// Text pasted from a page or saved on another system has spaces and line ends that TOML refuses.
pub(crate) fn tidied(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ")
}

/// The line, counted from 1, that holds byte `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Parses TOML. Errors carry the line, and the nearest key for an unknown one.
pub(crate) fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| located(&error, text))
}

fn located(error: &toml::de::Error, text: &str) -> Error {
    let explained = explain_toml(error.message());
    match error.span() {
        Some(span) => explained.at_line(line_at(text, span.start)),
        None => explained,
    }
}

fn explain_toml(message: &str) -> Error {
    // serde quotes the offending name first, and then the names that it expected.
    let mut quoted = message.split('`').skip(1).step_by(2);
    for (prefix, what) in [("unknown field", "key"), ("unknown variant", "value")] {
        if message.starts_with(prefix) {
            return Error::unknown(what, quoted.next().unwrap_or_default(), quoted);
        }
    }
    if let Some((cause, fix)) = message.split_once("\n  fix: ") {
        return Error::new(cause, fix);
    }
    if message.starts_with("missing field") {
        return Error::new(message.replace("field", "key"), "add that key");
    }
    Error::new(message, "write one `key = value` a line, with text and units in straight quotes")
}

/// Parses a file that collcost wrote, after checking its `kind` and `format_version`.
pub(crate) fn parse_versioned<T: DeserializeOwned>(
    text: &str,
    kind: &str,
    newest: u32,
) -> Result<T> {
    let document = toml::de::DeTable::parse(text).map_err(|error| located(&error, text))?;
    let header = |key: &str| document.get_ref().get(key).map(toml::Spanned::get_ref);
    if header("kind").and_then(|it| it.as_str()) != Some(kind) {
        return Err(Error::new(
            format!("this is not a {kind} file"),
            format!("give a file that holds `kind = \"{kind}\"`"),
        ));
    }
    let version =
        header("format_version").and_then(|it| it.as_integer()?.as_str().parse::<u32>().ok());
    match version {
        Some(version) if (1..=newest).contains(&version) => {
            T::deserialize(toml::de::Deserializer::from(document))
                .map_err(|error| located(&error, text))
        }
        Some(version) if version > newest => Err(Error::new(
            format!("its format_version is {version}, and this collcost reads up to {newest}"),
            "upgrade collcost",
        )),
        _ => {
            Err(Error::new("it has no valid format_version", "add `format_version = 1` at the top"))
        }
    }
}

/// Refuses an output path that names one of the inputs, by any spelling or symbolic link.
pub(crate) fn refuse_overwriting(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == target)) {
        return Err(Error::new(
            "the output would overwrite an input",
            "choose another output path",
        )
        .in_file(output.display()));
    }
    Ok(())
}

/// Writes the whole of `contents` or nothing, and never over one of `inputs`.
pub(crate) fn write_atomically(path: &Path, contents: &[u8], inputs: &[PathBuf]) -> Result<()> {
    refuse_overwriting(path, inputs)?;
    replace(path, contents).map_err(|error| {
        Error::new(
            format!("cannot write it: {error}"),
            "check that the folder exists and is writable",
        )
        .in_file(path.display())
    })
}

fn replace(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    let existing = std::fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A pipe or a device cannot be swapped for a new file.
        return std::fs::write(path, contents);
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().filter(|parent| !parent.as_os_str().is_empty());
    let mut file = tempfile::Builder::new()
        .make_in(folder.unwrap_or(Path::new(".")), |path| std::fs::File::create_new(path))?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
