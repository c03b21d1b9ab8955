#include "cli/help.hpp"

#include <format>
#include <map>

#include "cli/arguments.hpp"

namespace ispnmf::cli {
namespace {

struct CommandHelp {
  const char* synopsis;
  const char* description;
  const char* examples;
};

const std::map<std::string, CommandHelp> kCommandHelp{
    {"fit",
     {"INPUT... -r RANK -o OUT.h5",
      "Factors the input as X ~ W H. The same command resumes a stopped job, on any number of processes;\n"
      "a higher --max-iter or a lower --tol continues a finished one. Several inputs are joined by\n"
      "feature name, and each is a batch.",
      "  mpirun -np 2 ispnmf fit faces.h5 -r 20 --clusters 20 --labels labels -o faces-fit.h5\n"
      "  ispnmf fit documents/ --preset text -r 3 -o topics.h5\n"
      "  srun --mpi=pmix ispnmf fit cells.h5ad --preset single-cell -o cells-fit.h5\n"}},
    {"rank",
     {"INPUT... --ranks FIRST:LAST -o OUT.h5",
      "Recommends a rank by how well NMF predicts held-out entries, measures how stable the\n"
      "components are, and stores their consensus. The same command resumes a stopped sweep.",
      "  ispnmf rank tumours.csv --ranks 2:8 -o ranks.h5\n"
      "  mpirun -np 8 ispnmf rank cells.h5ad --preprocess log1p --ranks 5:40:5 -o ranks.h5\n"}},
    {"subspace",
     {"INPUT --clusters K -o OUT.h5",
      "Groups samples that lie near the same low-dimensional subspace, such as faces under changing light, "
      "and\n"
      "scores each as an outlier. Entries may have any sign. The same command resumes a stopped job.",
      "  ispnmf subspace faces.h5 --clusters 10 --labels labels -o people.h5\n"
      "  mpirun -np 2 ispnmf subspace tracks.csv --clusters 3 --subspace-dim 4 -o motions.h5\n"}},
    {"transform",
     {"MODEL.h5 INPUT... -o OUT.h5",
      "Finds the coefficients of new samples under a result of fit or rank, with that model's preprocessing\n"
      "and with features aligned by name. They get coordinates in its embedding, and its clusters.",
      "  ispnmf transform cells-fit.h5 more-cells.h5ad -o more-cells.h5\n"}},
    {"classify",
     {"MODEL.h5 INPUT... -o OUT.h5",
      "Labels new samples by their nearest neighbours among a model's samples, compared by their\n"
      "coefficients. The model's input must have had labels. If this input has some too, they are scored.",
      "  ispnmf fit train.h5 --model nmf -r 40 --labels labels -o faces.h5\n"
      "  ispnmf classify faces.h5 test.h5 --labels labels -o recognized.h5\n"}},
    {"search",
     {"MODEL.h5 WORD...",
      "Ranks a model's samples by the angle between a query and their reconstructions, which finds\n"
      "documents on the query's topic even if they use other words.",
      "  ispnmf fit books.csv --model nmf -r 3 -o books.h5\n"
      "  ispnmf search books.h5 \"bake bread\"\n"
      "  ispnmf search topics.h5 --queries questions.txt --top 100 --json\n"}},
    {"report",
     {"RESULT.h5... -o REPORT.html",
      "Draws what results or checkpoints contain, as one page that requires no network and no scripts.\n"
      "Several are compared in a table and in their convergence.",
      "  ispnmf report faces-fit.h5 -o faces.html\n"
      "  ispnmf report hals.h5 mu.h5 gd.h5 -o solvers.html\n"}},
    {"export",
     {"RESULT.h5 -o TARGET",
      "Writes a result for other tools, with its names: as AnnData (H and the embedding in obsm, W in varm,\n"
      "clusters, outlier scores and labels in obs), or as a directory of CSV files, with the maps of a cube.",
      "  ispnmf export cells-fit.h5 --copy-of cells.h5ad -o cells-annotated.h5ad\n"
      "  ispnmf export cells-fit.h5 -o cells-fit.h5ad\n"
      "  ispnmf export topics.h5 -o topics/\n"}},
    {"convert",
     {"INPUT... -o DATA.h5",
      "Writes any input in the native layout, which loads fastest, with its names and labels. The values do\n"
      "not change, and the matrix need not fit in memory.",
      "  ispnmf convert genes.tsv --samples-in columns --labels kinds.txt -o genes.h5\n"
      "  mpirun -np 4 ispnmf convert filtered_feature_bc_matrix/ -o cells.h5\n"}},
    {"generate",
     {"-o DATA.h5 --samples N",
      "Writes labelled synthetic data of any size: samples made of parts, with each class on a curved "
      "surface,\n"
      "or points near one subspace for each class. The same seed gives the same data on any number of\n"
      "processes.",
      "  ispnmf generate -o images.h5 --samples 2000\n"
      "  mpirun -np 2 ispnmf generate -o counts.h5 --kind counts --samples 1000000\n"}},
    {"info",
     {"FILE", "Describes what an input, a result or a checkpoint contains, without loading it.",
      "  ispnmf info faces.h5\n"
      "  ispnmf info faces-fit.h5.ckpt --json\n"}}};

}  // namespace

std::string format_program_help() {
  std::string help =
      "Usage: ispnmf COMMAND [OPTIONS]\n\n"
      "Non-negative matrix factorization that keeps the samples' neighbourhoods. Runs alone, under mpirun\n"
      "and under srun.\n\nCommands:\n";
  for (const CommandSpec& command : list_commands())
    help += std::format("  {:<10}{}\n", command.name, command.summary);
  return help +
         "\nExamples:\n"
         "  ispnmf generate -o data.h5 --samples 2000\n"
         "  mpirun -np 2 ispnmf fit data.h5 -r 20 --clusters 10 --labels labels -o fit.h5\n"
         "  ispnmf info fit.h5\n\n"
         "'ispnmf COMMAND --help' lists a command's options, and 'ispnmf --version' gives the version.\n"
         "Exit codes: 0 done, 1 failed, 2 bad options or input, 75 stopped early (run it again to resume).\n";
}

std::string format_command_help(const CommandSpec& command) {
  const CommandHelp& help = kCommandHelp.at(command.name);
  return std::format("Usage: ispnmf {} {} [OPTIONS]\n\n{}\n{}\nExamples:\n{}", command.name, help.synopsis,
                     help.description, format_option_help(command), help.examples);
}

}  // namespace ispnmf::cli
