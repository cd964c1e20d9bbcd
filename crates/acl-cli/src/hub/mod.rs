//! Fetching a model's files from Hugging Face into the cache that its other clients use.

use std::env;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ureq::Response;

use crate::whole_file;

/// The repository of the weights and labels that `acl classify` uses.
pub const RESNET_50: &str = "microsoft/resnet-50";

/// A Hugging Face server and the local cache of its files.
pub struct Hub {
    endpoint: String,
    cache: PathBuf,
    /// How long the server may stay silent.
    patience: Duration,
}

impl Hub {
    /// The server and cache that the environment names, with the Python client's defaults.
    pub fn from_env() -> Result<Self> {
        let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
        let folder = cache_folder(variable, env::home_dir())
            .context("there is no home folder for the model cache: set HF_HOME")?;
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok());
        Ok(Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            cache: folder,
            patience: Duration::from_secs(seconds.unwrap_or(30)),
        })
    }

    /// The path of a model's file. Only a file that is not in the cache needs the network.
    pub fn fetch(&self, model: &str, file: &str) -> Result<PathBuf> {
        let repository = self.cache.join(format!("models--{}", model.replace('/', "--")));
        let cached = fs::read_to_string(repository.join("refs/main"))
            .map(|commit| repository.join("snapshots").join(commit.trim()).join(file));
        match cached {
            Ok(path) if path.is_file() => Ok(path),
            _ => self.download(model, file, &repository).with_context(|| {
                format!("cannot download {file} of {model} from {}", self.endpoint)
            }),
        }
    }

    fn download(&self, model: &str, file: &str, repository: &Path) -> Result<PathBuf> {
        let url = format!("{}/{model}/resolve/main/{file}", self.endpoint);
        // The hub describes a file in its own reply, which may redirect to a storage server.
        let about = self.request("HEAD", &url, 0)?;
        let commit = about
            .header("x-repo-commit")
            .filter(|commit| !commit.is_empty() && commit.bytes().all(|b| b.is_ascii_hexdigit()))
            .context("the server named no commit")?;
        let content = self.request("GET", &url, 5)?;
        let size = number(&about, "x-linked-size")
            .or_else(|| number(&content, "content-length"))
            .or_else(|| number(&about, "content-length").filter(|_| about.status() == 200));

        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")?;
        let bar = size
            .map_or_else(ProgressBar::no_length, ProgressBar::new)
            .with_style(style)
            .with_message(file.to_owned())
            .with_finish(ProgressFinish::AndClear);
        let snapshot = repository.join("snapshots").join(commit);
        for folder in [&snapshot, &repository.join("refs")] {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let path = snapshot.join(file);
        whole_file::create(&path, |draft| {
            let received = io::copy(&mut bar.wrap_read(content.into_reader()), draft)?;
            let size = size.unwrap_or(received);
            ensure!(received == size, "received {received} bytes instead of {size}");
            Ok(())
        })?;
        whole_file::create(&repository.join("refs/main"), |draft| Ok(write!(draft, "{commit}")?))?;
        Ok(path)
    }

    fn request(&self, method: &str, url: &str, redirects: u32) -> Result<Response> {
        let agent = ureq::builder()
            .try_proxy_from_env(true)
            .redirects(redirects)
            .timeout_connect(self.patience)
            .timeout_read(self.patience)
            .build();
        // The error's text already includes its causes.
        agent.request(method, url).call().map_err(|error| anyhow!("{error}"))
    }
}

fn number(response: &Response, header: &str) -> Option<u64> {
    response.header(header)?.parse().ok()
}

fn cache_folder(
    variable: impl Fn(&str) -> Option<String>,
    home: Option<PathBuf>,
) -> Option<PathBuf> {
    let under = |name, rest| variable(name).map(|folder| Path::new(&folder).join(rest));
    variable("HF_HUB_CACHE")
        .map(PathBuf::from)
        .or_else(|| under("HF_HOME", "hub"))
        .or_else(|| under("XDG_CACHE_HOME", "huggingface/hub"))
        .or_else(|| Some(home?.join(".cache/huggingface/hub")))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;
    use std::thread;

    use tempfile::TempDir;

    use super::*;

    const CONTENT: &str = "0123456789abcdefghij";

    /// What the server does with one request for the file's content.
    #[derive(Clone, Copy)]
    enum Reply {
        Whole,
        Cut,
        CutWithoutLength,
        Stall,
    }

    /// A hub on the loopback interface that gives these replies in turn and then goes away.
    fn serve(replies: &'static [Reply]) -> (Hub, TempDir) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for &reply in replies {
                // The first request asks only for the size and version.
                answer(&listener, Reply::Whole);
                answer(&listener, reply);
            }
        });
        let home = TempDir::new().unwrap();
        let cache = home.path().join("hub");
        (Hub { endpoint, cache, patience: Duration::from_secs(60) }, home)
    }

    fn answer(listener: &TcpListener, reply: Reply) {
        let (stream, _) = listener.accept().unwrap();
        let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let (length, body) = match reply {
            _ if head[0].starts_with("HEAD") => ("Content-Length: 20\r\n", ""),
            Reply::Whole => ("Content-Length: 20\r\n", CONTENT),
            Reply::Cut | Reply::Stall => ("Content-Length: 20\r\n", &CONTENT[..5]),
            Reply::CutWithoutLength => ("", &CONTENT[..5]),
        };
        let response = format!(
            "HTTP/1.1 200 OK\r\nConnection: close\r\nX-Repo-Commit: c0ffee\r\n{length}\r\n{body}"
        );
        (&stream).write_all(response.as_bytes()).unwrap();
        if matches!(reply, Reply::Stall) {
            lines.next();
        }
    }

    fn fetch(hub: &Hub) -> Result<String, String> {
        let path = hub.fetch(RESNET_50, "config.json").map_err(|error| format!("{error:#}"))?;
        Ok(fs::read_to_string(path).unwrap())
    }

    #[test]
    fn a_file_is_downloaded_once_into_the_usual_layout() {
        let (hub, home) = serve(&[Reply::Whole]);
        assert_eq!(fetch(&hub).unwrap(), CONTENT);
        assert_eq!(fetch(&hub).unwrap(), CONTENT);
        let usual = "hub/models--microsoft--resnet-50/snapshots/c0ffee/config.json";
        assert!(home.path().join(usual).is_file());
    }

    #[test]
    fn a_cut_download_fails_and_is_not_kept() {
        let (hub, _home) = serve(&[Reply::Cut, Reply::Whole]);
        assert!(fetch(&hub).unwrap_err().starts_with("cannot download config.json"));
        assert_eq!(fetch(&hub).unwrap(), CONTENT);
    }

    #[test]
    fn a_file_of_the_wrong_size_is_not_kept() {
        let (hub, _home) = serve(&[Reply::CutWithoutLength, Reply::Whole]);
        assert!(fetch(&hub).unwrap_err().ends_with("received 5 bytes instead of 20"));
        assert_eq!(fetch(&hub).unwrap(), CONTENT);
    }

    #[test]
    fn a_silent_server_is_given_up_on() {
        let (mut hub, _home) = serve(&[Reply::Stall]);
        hub.patience = Duration::from_millis(200);
        assert!(fetch(&hub).unwrap_err().starts_with("cannot download config.json"));
    }

    #[test]
    fn an_unreachable_server_is_named() {
        let (hub, _home) = serve(&[]);
        assert!(fetch(&hub).unwrap_err().contains(&format!("from {}", hub.endpoint)));
    }

    #[test]
    fn the_most_specific_variable_names_the_cache() {
        let folder = |set: &[&str]| {
            cache_folder(|name| set.contains(&name).then(|| name.into()), Some("me".into()))
        };
        assert_eq!(folder(&["HF_HOME", "HF_HUB_CACHE"]), Some("HF_HUB_CACHE".into()));
        assert_eq!(folder(&["HF_HOME", "XDG_CACHE_HOME"]), Some("HF_HOME/hub".into()));
        assert_eq!(folder(&[]), Some("me/.cache/huggingface/hub".into()));
    }
}
