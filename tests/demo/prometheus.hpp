#pragma once

#include <format>
#include <map>
#include <string>
#include <vector>

#include "base/abseil.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "support/http_client.hpp"
#include "support/process.hpp"
#include "support/wait.hpp"

namespace podgc::test {

// A real Prometheus on loopback, with the shipped scrape job and alerts. Only the targets and the intervals
// differ.
class Prometheus {
 public:
  // Maps each series' label values, joined by spaces ("shop evicted"), to its value.
  using Series = std::map<std::string, double>;

  Prometheus(const StringList& targets, std::string_view certificate, std::string_view token)
      : http_(std::format("server: '{}'", url())),
        process_({"prometheus", "--config.file", write_config(targets, certificate, token),
                  "--storage.tsdb.path", files_ / "data",
                  std::format("--web.listen-address=127.0.0.1:{}", port_)}) {
    wait_or_throw(
        [&] {
          if (!process_.running())
            throw Error("prometheus exited. ./dev test installs it:\n{}", process_.err());
          return http_.get("/-/ready").ok();
        },
        "prometheus");
  }

  [[nodiscard]] std::string url() const { return std::format("http://127.0.0.1:{}", port_); }

  // Runs an instant query at the Unix time `time`, or at the current time if it is unset.
  [[nodiscard]] Series query(std::string_view expression, std::optional<double> time = {}) {
    std::string target = std::format("/api/v1/query?time={}&query=", time ? std::format("{}", *time) : "");
    for (const char byte : expression) target += std::format("%{:02x}", static_cast<unsigned char>(byte));
    const rapidjson::Document response = parse_json(http_.call_or_throw(Method::Get, target));
    Series series;
    for (const Json result : Json(response)["data"]["result"].items()) {
      std::vector<std::string_view> labels;
      for (const auto& label : result["metric"].members()) labels.push_back(Json(label.value).text());
      series[join(labels, " ")] = parse_number<double>(Json(result["value"].items().back()).text()).value();
    }
    return series;
  }

  void wait_for(std::string_view expression) {
    wait_or_throw([&] { return !query(expression).empty(); }, expression);
  }

 private:
  [[nodiscard]] Path write_config(const StringList& targets, std::string_view certificate,
                                  std::string_view token) const {
    files_.write("podgc/alerts.yaml", read_file(get_source_path("dashboards/alerts.yaml")));
    files_.write("podgc/tls.crt", certificate);
    files_.write("podgc/token", token);
    std::string config = read_file(get_source_path("config/prometheus.yaml"));
    const int replaced = absl::StrReplaceAll(
        {{"cp-1.example:10357, cp-2.example:10357, cp-3.example:10357", join(targets, ", ")},
         {"scrape_interval: 15s", "scrape_interval: 1s"}},
        &config);
    if (replaced != 2) throw Error("config/prometheus.yaml no longer has the lines to replace");
    return files_.write("prometheus.yml", "global: {evaluation_interval: 1s}\n" + config);
  }

  TempDirectory files_;
  std::uint16_t port_ = reserve_port();
  HttpClient http_;
  Process process_;
};

}  // namespace podgc::test
