//! Finds the files of a pretrained model: in a folder, in Hugging Face's cache, or on its hub.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result, files};
use etymon_learn::translate::limits;

const HUB: &str = "https://huggingface.co";
const PATIENCE: Duration = Duration::from_secs(300);

/// Whether it has the form `owner/model`.
fn is_name(text: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphanumeric())
            && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
    };
    text.split_once('/').is_some_and(|(owner, model)| is_word(owner) && is_word(model))
}

/// Where `file` of the model lies, once it has been downloaded if need be.
pub fn locate(model: &Path, file: &str, progress: &dyn Progress) -> Result<PathBuf> {
    if model.is_dir() {
        return Ok(model.join(file));
    }
    // A mistyped path is not sent to the hub.
    let is_local = model.parent().is_some_and(Path::is_dir)
        || model.extension() == Some("safetensors".as_ref());
    let Some(name) = model.to_str().filter(|name| is_name(name) && !is_local) else {
        return Err(Error::new(
            model,
            "is not a file, a folder, or a Hugging Face name such as google-t5/t5-small",
        ));
    };
    let cache = hf_hub::Cache::from_env();
    let own = cache.path().with_file_name("etymon").join(name).join(file);
    if let Some(path) = cache.model(name.to_owned()).get(file).or(own.exists().then(|| own.clone()))
    {
        return Ok(path);
    }
    progress.note(&format!("downloading {file} of {name} to {}", own.display()));
    // hf-hub's own client needs headers that mirrors leave out of its ranged requests.
    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| HUB.to_owned());
    let agent = ureq::builder().try_proxy_from_env(true).timeout_read(PATIENCE).build();
    let mut request =
        agent.get(&format!("{}/{name}/resolve/main/{file}", hub.trim_end_matches('/')));
    if let Some(token) = env::var("HF_TOKEN").ok().or_else(|| cache.token()) {
        request = request.set("Authorization", &format!("Bearer {token}"));
    }
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(model, format!("cannot download {file}: {cause}"))
    };
    let mut body =
        request.call().map_err(|cause| failed(&cause))?.into_reader().take(limits::FILE_BYTES + 1);
    fs::create_dir_all(own.with_file_name("")).about(&own)?;
    let mut unfinished = files::begin(&own)?;
    io::copy(&mut body, &mut unfinished).map_err(|cause| failed(&cause))?;
    if body.limit() == 0 {
        return Err(failed(&format!("it is over {} bytes", limits::FILE_BYTES)));
    }
    files::finish(unfinished, &own).map(|()| own)
}
