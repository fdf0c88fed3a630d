//! How Apache httpd and nginx differ.

use binnacle_api::resources::InstrumentationSpec;
use serde_json::{Value, json};

use crate::names::clean_path;
use crate::pod::model::names::{APACHE_ATTACHER, NGINX_ATTACHER};

/// The folder of the module's volume.
pub const MODULE_FOLDER: &str = "/opt/opentelemetry-webserver/agent";
/// The folder of the config's volume, in the containers that fill it.
pub const SAVED_CONFIG: &str = "/opt/opentelemetry-webserver/source-conf";

const APACHE_LIBRARIES: [&str; 7] =
    ["common", "resources", "trace", "otlp_recordable", "exporter_ostream_span", "exporter_otlp_grpc", "webserver_sdk"];

/// A web server, with the place of its config.
pub struct Server {
    /// Its name, as a part of the names of volumes and containers.
    pub name: &'static str,
    /// The name of the container that adds the module.
    pub attacher: &'static str,
    /// The folder of its config.
    pub folder: String,
    /// The main file in that folder.
    pub main_file: String,
    /// The `command` and `args` that save the folder.
    pub save: Value,
    /// The programs that those need in the server's image, for a note.
    pub tools: &'static str,
    /// The variable in which the attach script gets the module's directives.
    pub config_variable: &'static str,
    /// The variable in which the attach script gets the pod's name.
    pub instance_variable: &'static str,
    /// The size limit of its volumes, unless the Instrumentation sets one.
    pub default_size: Option<&'static str>,
    /// The lines that go before the directives.
    pub preamble: String,
    attach_script: &'static str,
}

impl Server {
    /// Describes nginx.
    pub fn nginx(spec: &InstrumentationSpec) -> Self {
        let file = path_or(&spec.nginx.config_file, "/etc/nginx/nginx.conf");
        let (folder, main_file) = file.rsplit_once('/').unwrap_or_default();
        let save_script = without_comments(include_str!("save_nginx.sh"));
        Self {
            name: "nginx",
            attacher: NGINX_ATTACHER,
            folder: folder.into(),
            main_file: main_file.into(),
            save: json!({"command": ["/bin/sh", "-c"], "args": [save_script, "--", folder]}),
            tools: "sh, cp and nginx",
            config_variable: "OTEL_NGINX_AGENT_CONF",
            instance_variable: "OTEL_NGINX_SERVICE_INSTANCE_ID",
            default_size: None,
            preamble: String::new(),
            attach_script: include_str!("attach_nginx.sh"),
        }
    }

    /// Describes Apache httpd.
    pub fn apache(spec: &InstrumentationSpec) -> Self {
        let folder = path_or(&spec.apache_httpd.config_path, "/usr/local/apache2/conf");
        let version = if spec.apache_httpd.version == "2.2" { "22" } else { "" };
        let libraries =
            APACHE_LIBRARIES.map(|name| format!("LoadFile {MODULE_FOLDER}/sdk_lib/lib/libopentelemetry_{name}.so\n"));
        let module = format!("{MODULE_FOLDER}/WebServerModule/Apache/libmod_apache_otel{version}.so");
        Self {
            name: "apache",
            attacher: APACHE_ATTACHER,
            main_file: "httpd.conf".into(),
            save: json!({"command": ["cp", "-r", format!("{folder}/."), SAVED_CONFIG]}),
            folder,
            tools: "cp",
            config_variable: "OTEL_APACHE_AGENT_CONF",
            instance_variable: "APACHE_SERVICE_INSTANCE_ID",
            default_size: Some("200Mi"),
            preamble: format!("{}LoadModule otel_apache_module {module}\n", libraries.concat()),
            attach_script: include_str!("attach_apache.sh"),
        }
    }

    /// The script that installs the module and adds it to the saved config.
    pub fn attach_script(&self) -> String {
        without_comments(include_str!("install.sh")) + &without_comments(self.attach_script)
    }
}

fn path_or(path: &str, default: &str) -> String {
    clean_path(if path.is_empty() { default } else { path })
}

/// A script without its comments, which every pod would carry.
fn without_comments(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with('#')).collect()
}
