#include "api/files/file_commands.hpp"
#include "io/store/atomic_write.hpp"
#include "parallel/threads.hpp"
#include "report/page.hpp"

namespace ispnmf::api {
namespace {

const OptionTable<report::ImageLayout>& get_image_option_table() {
  static const auto table = OptionTable<report::ImageLayout>().add_options(
      "Images",
      {bind_option(&report::ImageLayout::shape,
                   {.name = "image-shape",
                    .type = OptionType::kImageShape,
                    .value_name = "HEIGHTxWIDTH",
                    .help = "draw the features as images, if the input has no image shape"}),
       bind_option(&report::ImageLayout::is_column_major,
                   {.name = "pixels-by",
                    .help = "the order of their pixels (default: columns for a .mat file, else rows)"},
                   {{"rows", false}, {"columns", true}})});
  return table;
}

CommandResult run_report_command(const CommandContext& context) {
  Call& call = context.call;
  const std::vector<std::string>& result_paths = context.operands.at("result");
  const std::string& output_path = call.get_execution().output;
  const bool overwrite = call.get_execution().overwrite;
  for (const std::string& path : result_paths) open_source_result(context, path);
  const io::OutputLock lock(call.get_comm(), output_path, call.get_protected_paths());

  // With one thread the same results always give the same bytes, by which an existing page is recognized.
  parallel::set_thread_count(1);
  CommandResult result;
  result.output_path = output_path;
  result.data.lists["results"] = result_paths;
  std::string page;
  call.get_comm().run_on_root([&] {
    page = report::render_page(result_paths, get_image_option_table().parse_options(context.options));
    if (!overwrite && io::file_has_contents(output_path, page)) {
      context.log_info(output_path + " is this report already");
      return;
    }
    lock.check_output_absent(overwrite);
    io::write_file_atomically(output_path, page);
    context.log_info("The report is in " + output_path);
  });
  result.data.attributes["/"]["bytes"] = call.get_comm().reduce_max(std::ssize(page));
  return result;
}

}  // namespace

Command make_report_command() {
  return {{"report",
           "draw one or more results as an HTML page",
           {{.name = "result", .is_repeated = true}},
           {make_output_group("REPORT.html", "the page"), get_image_option_table().get_groups()[0]}},
          run_report_command};
}

}  // namespace ispnmf::api
