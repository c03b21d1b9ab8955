#include "text/stop_words.hpp"

// Function words: articles, pronouns, prepositions, conjunctions, auxiliary verbs and the commonest adverbs.
namespace ispnmf::text {

const std::map<std::string, std::string_view>& get_built_in_stop_words() {
  static const std::map<std::string, std::string_view> lists{{"danish", R"(
        af al alle alt anden andet andre at blev blive bliver da de dem den denne der deres det dette dig din
        disse dog du efter eller en end er et for fordi fra før ham han hans har havde have hende hendes her
        hos hun hvad hvem hver hvilke hvis hvor i ikke ind ingen jeg jer jo kan kun kunne man mange med meget
        mellem men mere mig min mit mod må ned noget nogle nu når og også om op os over på sig sin sine sit
        skal skulle som så til ud uden under var ved vi vil ville vores være været)"},
                                                             {"dutch", R"(
        aan al alle alles als altijd andere ben bij daar dan dat de deze die dit doen door dus een eens en er
        geen geweest haar had hadden heb hebben heeft hem het hier hij hoe hun iemand iets ik in is ja je jij
        jullie kan kon kunnen maar me meer men met mij mijn moet moeten na naar niet niets nog nu of om omdat
        onder ons onze ook op over te tegen toch toen tot tussen u uit uw van veel voor waar want waren was
        wat we wel werd werden wie wij wil worden wordt zal ze zelf zich zij zijn zo zonder zou zullen)"},
                                                             {"english", R"(
        a about above across after afterwards again against all almost alone along already also although
        always am among amongst an and another any anybody anyone anything anyway anywhere are aren't around
        as at be became because become becomes been before behind being below beside besides between beyond
        both but by can can't cannot could couldn't did didn't do does doesn't doing don't done down during
        e.g each either else elsewhere enough etc even ever every everybody everyone everything everywhere
        except few for from further get gets getting got had hadn't has hasn't have haven't having he he'd
        he'll hence her here hers herself him himself his how however i i'd i'll i'm i've i.e if in indeed
        instead into is isn't it it'll its itself just least less let many may maybe me meanwhile might mine
        more moreover most mostly much must mustn't my myself neither never nevertheless no nobody none nor
        not nothing now nowhere of off often on once one only onto or other others otherwise ought our ours
        ourselves out over own per perhaps quite rather really said same say says several shall she she'd
        she'll should shouldn't since so some somebody somehow someone something sometimes somewhere still
        such than that the their theirs them themselves then there thereby therefore these they they'd
        they'll they're they've this those though through throughout thus till to together too toward towards
        under unless until up upon us very via was wasn't we we'd we'll we're we've well were weren't what
        whatever when whenever where whereas wherever whether which whichever while who whoever whom whose
        why will with within without won't would wouldn't yes yet you you'd you'll you're you've your yours
        yourself yourselves)"},
                                                             {"french", R"(
        à afin ai aient ainsi ait alors après as au aucun aucune aura aurait auront aussi autre autres aux
        avaient avais avait avant avec avez avoir avons ayant bien ça car ce ceci cela celle celles celui
        cependant ces cet cette ceux chaque chez comme comment contre dans de déjà depuis des dès donc dont du
        elle elles en encore entre es est et étaient étais était étant été êtes être eu eux faire fait fut ici
        il ils jamais je jusque la là laquelle le lequel les leur leurs lors lorsque lui ma mais me même mêmes
        mes moi moins mon ne ni non nos notre nous on ont ou où par parce pas pendant peu peut plus pour
        pourquoi puis quand que quel quelle quelles quelque quelques quels qui quoi rien sa sans se selon sera
        serait seront ses si soit sommes son sont sous suis sur ta tant te tes toi ton toujours tous tout
        toute toutes très trop tu un une vers vos votre vous y)"},
                                                             {"german", R"(
        ab aber alle allem allen aller alles als also am an andere anderem anderen anderer anderes auch auf
        aus bei beim bin bis bist da dabei dadurch dafür daher damit dann daran darauf darum das dass dazu
        dein deine deinem deinen deiner dem den denen denn der deren des dessen dich die dies diese diesem
        diesen dieser dieses dir doch dort du durch ein eine einem einen einer eines einige einmal er es etwa
        etwas euch euer eure für ganz gegen gewesen gibt hab habe haben hast hat hatte hätte hatten hier
        hinter ich ihm ihn ihnen ihr ihre ihrem ihren ihrer ihres im immer in indem ins ist ja je jede jedem
        jeden jeder jedes jedoch jene jetzt kann kannst kein keine keinem keinen keiner können konnte könnte
        man manche mehr mein meine meinem meinen meiner mich mir mit muss müssen musste nach neben nicht
        nichts nie noch nun nur ob oder ohne schon sehr sei sein seine seinem seinen seiner seines seit selbst
        sich sie sind so solche soll sollen sollte sondern sonst sowie über um und uns unser unsere unter
        viel viele vom von vor während war wäre waren warum was weil weiter welche welchem welchen welcher
        welches wem wen wenn wer werde werden wie wieder will wir wird wo wollen wollte worden wurde würde
        wurden würden zu zum zur zwar zwischen)"},
                                                             {"italian", R"(
        a abbiamo ad agli ai al alla alle allo altra altre altri altro anche ancora avere aveva avevano che
        chi ci ciò come con contro così cui da dagli dai dal dalla dalle degli dei del della delle dello di
        dopo dove e è ed era erano essere essa essi esso fa fare fra fu già gli ha hai hanno ho i il in io la
        le lei li lo loro lui ma mai me mentre mi mia mie miei mio molto ne negli nei nel nella nelle nello
        noi non nostra nostro o ogni per perché però più poi può quale quali quando quanto quella quelle
        quelli quello questa queste questi questo sarà se sei sempre senza si sia siamo solo sono stata stati
        stato su sua sue sugli sui sul sulla sulle suo suoi te ti tra tu tua tuo tutta tutte tutti tutto un
        una uno vi voi)"},
                                                             {"portuguese", R"(
        a à ainda antes ao aos apenas após aquela aquele aqueles aqui aquilo as às assim até cada com como
        contra da das de dela dele deles depois desde do dos e é ela elas ele eles em entre era eram essa
        essas esse esses esta está estão estar estas estava este estes eu foi foram há havia isso isto já lhe
        lhes mais mas me mesmo meu meus minha minhas muito na não nas nem no nos nós nossa nosso num numa o
        onde os ou outra outras outro outros para pela pelas pelo pelos pode pois por porque qual quando que
        quem são se seja sem sendo ser será seu seus sido só sobre sua suas também te tem têm ter teu tinha
        toda todas todo todos tu tua tudo um uma você vocês)"},
                                                             {"russian", R"(
        а без более бы был была были было быть в вам вас весь во вот все всё всего всех вы где да даже для до
        его ее её ей ему если есть еще ещё же за здесь и из или им их к как какой когда которая которые
        который которых кто ли либо между меня мне мной может можно мой мы на над надо нам нас не него нее
        неё ней нет ни них ничего но ну о об один он она они оно от очень перед по под после потом потому
        при про с сам свой свою своих себе себя со так также такой там те тебе тебя тем теперь то тогда того
        тоже только том тот тут ты у уже хотя чего чем через что чтобы эта эти этих это этого этой этом этот
        эту я)"},
                                                             {"spanish", R"(
        a al algo algunas algunos ante antes aquel aquí así aunque cada como cómo con contra cual cuando de
        del desde después donde durante e el él ella ellas ello ellos en entre era eran eres es esa esas ese
        eso esos esta está estaba están estar estas este esto estos estoy fue fueron ha haber había han hasta
        hay he la las le les lo los más me mi mí mientras mis mismo mucho muchos muy nada ni no nos nosotros
        nuestra nuestro o os otra otras otro otros para pero poco por porque puede pues que qué quien quienes
        se sea según ser será si sí sido siempre sin sino sobre solo sólo somos son soy su sus también tan
        tanto te tener tengo ti tiene tienen toda todas todo todos tras tu tú tus un una unas uno unos usted
        y ya yo)"},
                                                             {"swedish", R"(
        alla allt andra att av bara blev bli blir blivit de dem den denna deras dess dessa det detta dig din
        ditt du där då efter ej eller en er ett finns från få får för genom ha hade han hans har henne hennes
        hon honom hur här i in ingen inom inte jag ju kan kommer kunde man med mellan men mer mig min mina
        mitt mot mycket måste ni nu när någon något några och också om oss på samma sedan sig sin sina sitt
        ska skulle som så till under upp ut utan vad var vara varför varit varje vem vi vid vilka vilken
        vilket vill vår våra vårt än är åt även över)"}};
  return lists;
}

}  // namespace ispnmf::text
