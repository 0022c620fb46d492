// Counts the words of files. It exists to pull much of libstdc++ into a static link.
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace concordance {

using Counts = std::map<std::string, long>;

void count_words(const std::filesystem::path &path, Counts &counts) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot read " + path.string());
    for (std::string line; std::getline(file, line);) {
        std::istringstream words(line);
        for (std::string word; words >> word;) ++counts[word];
    }
}

void print(const Counts &counts) {
    for (const auto &[word, count] : counts)
        std::cout << std::setw(24) << std::left << word << count << '\n';
}

}  // namespace concordance

int main(int count, char **arguments) {
    concordance::Counts counts;
    try {
        const char *folder = count > 1 ? arguments[1] : ".";
        for (const auto &entry : std::filesystem::recursive_directory_iterator(folder))
            if (entry.is_regular_file()) concordance::count_words(entry.path(), counts);
    } catch (const std::exception &error) {
        std::cerr << error.what() << std::endl;
        return 1;
    }
    std::thread(concordance::print, std::cref(counts)).join();
}
