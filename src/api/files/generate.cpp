#include <format>

#include "api/files/file_commands.hpp"
#include "io/export/native_writer.hpp"
#include "matrix/synthetic.hpp"
#include "parallel/memory.hpp"
#include "parallel/threads.hpp"
#include "workflow/input.hpp"

namespace ispnmf::api {
namespace {

const OptionTable<matrix::SyntheticOptions>& get_synthetic_option_table() {
  using Options = matrix::SyntheticOptions;
  using enum OptionType;
  static const auto table = OptionTable<Options>().add_options(
      "Data",
      {bind_option(&Options::feature_count,
                   {"features",
                    kInteger,
                    "M",
                    {1, INT32_MAX},
                    "pixels or words (default 1024 for images, 2000 for counts, 256 for subspaces)"}),
       bind_option(&Options::class_count,
                   {"classes", kInteger, "K", {1, INT32_MAX}, "the number of classes (default 10)"}),
       bind_option(&Options::component_count,
                   {"parts",
                    kInteger,
                    "R",
                    {1, 4096},
                    "the number of parts, which is the data's rank without noise (default 32)"}),
       bind_option(
           &Options::density,
           {"density", kReal, "D", {0, 0.5}, "for counts, the fraction of nonzero entries (default 0.05)"}),
       bind_option(
           &Options::subspace_dimension,
           {"subspace-dim", kInteger, "D", {1, 4096}, "for subspaces, the dimension of each (default 9)"}),
       bind_option(&Options::noise_level,
                   {"noise",
                    kReal,
                    "S",
                    {0, 1},
                    "a pixel's standard deviation over white, the fraction of counts from no part, or "
                    "a point's noise over its signal (default 0.05)"}),
       bind_option(&Options::seed, {"seed", kInteger, "N", {}, "the random seed (default 0)"})});
  return table;
}

matrix::SyntheticOptions parse_synthetic_options(const CommandContext& context) {
  const std::string kind = context.get_string("kind");
  if (kind == "subspaces" && context.options.contains("parts"))
    throw OptionError("parts", "does not apply to --kind subspaces");
  if (kind != "subspaces" && context.options.contains("subspace-dim"))
    throw OptionError("subspace-dim", "applies only to --kind subspaces");
  if (kind != "counts" && context.options.contains("density"))
    throw OptionError("density", "applies only to --kind counts");
  matrix::SyntheticOptions defaults;
  if (kind == "counts") defaults = {.is_count_data = true, .feature_count = 2000};
  if (kind == "subspaces") defaults = {.subspace_dimension = 9, .feature_count = 256};
  return get_synthetic_option_table().parse_options(context.options, defaults);
}

CommandResult run_generate_command(const CommandContext& context) {
  const parallel::Communicator& comm = context.call.get_comm();
  const std::string& output_path = context.call.get_execution().output;
  const auto sample_count = get_attribute<Index>(context.options, "samples");
  const matrix::SyntheticOptions options = parse_synthetic_options(context);
  const io::OutputLock lock(comm, output_path, context.call.get_protected_paths());
  lock.check_output_absent(context.call.get_execution().overwrite);
  const bool are_images = !options.is_count_data && options.subspace_dimension == 0;
  const Index floats_per_feature = 2 + (are_images ? options.component_count : parallel::get_thread_count()) +
                                   options.class_count * options.subspace_dimension;
  parallel::require_memory(
      comm, {0, 4 * static_cast<double>(floats_per_feature) * static_cast<double>(options.feature_count)});

  const matrix::SyntheticGenerator generator(options);
  const Range local_range =
      parallel::Partition::make_even_partition(sample_count, comm.get_size()).get_block(comm.get_rank());
  Index local_entry_count = 0;
  for (Index j = local_range.first; j < local_range.end(); ++j)
    local_entry_count += generator.draw_entry_count(j);
  const parallel::Partition entry_partition = comm.gather_partition(local_entry_count);
  workflow::MatrixMetadata metadata;
  metadata.type_name = are_images ? "uint8" : "float32";
  metadata.sample_count = sample_count;
  metadata.feature_count = options.feature_count;
  metadata.entry_count = entry_partition.get_total_count();
  metadata.is_sparse = options.is_count_data;
  if (are_images) metadata.image_shape = generator.get_image_shape();
  io::write_native_file(
      comm, output_path, metadata, local_range, entry_partition.get_block(comm.get_rank()).first,
      [&](Range sample_range) { return generator.generate_samples(sample_range); },
      [&](Index sample_index) { return generator.draw_label(sample_index); });

  context.log_info(std::format("Wrote {}: {}, {} classes in /labels", output_path,
                               workflow::describe_matrix(metadata), options.class_count));
  CommandResult result = summarize_matrix(metadata);
  result.data.attributes["/"]["classes"] = options.class_count;
  result.output_path = output_path;
  return result;
}

}  // namespace

Command make_generate_command() {
  OptionGroup data_group{"Data",
                         {{.name = "samples",
                           .type = OptionType::kInteger,
                           .value_name = "N",
                           .range = {1, INT32_MAX},
                           .help = "the number of samples (required)",
                           .is_required = true},
                          {.name = "kind",
                           .help = "dense images (default), sparse counts, or a union of subspaces",
                           .keywords = {"images", "counts", "subspaces"}}}};
  data_group.options.append_range(get_synthetic_option_table().get_groups()[0].options);
  return {{"generate",
           "write labelled synthetic images, counts or subspaces",
           {},
           {make_output_group("DATA.h5", "the file to write"), data_group}},
          run_generate_command};
}

}  // namespace ispnmf::api
